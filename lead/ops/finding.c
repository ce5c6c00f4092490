#include "lead/ops/finding.h"

#include "lead/core/describe.h"

static int compare_findings(const void *first, const void *second)
{
    const Finding *a = first, *b = second;
    if (a->severity != b->severity)
        return (int)a->severity - (int)b->severity;
    /* A mail should begin with its news, and not with a problem that is silenced or was told before. */
    return a->excused != b->excused ? a->excused - b->excused : (a->task > b->task) - (a->task < b->task);
}

void findings_sort(FindingList *findings)
{
    if (findings->len)
        qsort(findings->items, findings->len, sizeof(Finding), compare_findings);
}

bool finding_is_notable(const Finding *finding)
{
    return severity_is_problem(finding->severity, FAIL_ON_WARNING);
}

bool finding_is_or_was_notable(const Finding *finding)
{
    return finding_is_notable(finding) || severity_is_problem(finding->previous, FAIL_ON_WARNING) ||
           finding->alert;
}

bool findings_have_alert(FindingList findings)
{
    LIST_EACH (finding, findings)
        if (finding->alert)
            return true;
    return false;
}

const char *finding_change(const Finding *finding, Arena *arena)
{
    TextList remarks = {0};
    if (finding->changed)
        *LIST_PUSH(arena, &remarks) = arena_printf(arena, "was %s", severity_name(finding->previous));
    else if (finding->alert == ALERT_RECOVERY)
        *LIST_PUSH(arena, &remarks) = "recovered";
    if (finding->silenced)
        *LIST_PUSH(arena, &remarks) = "silenced";
    else if (finding->flapping)
        *LIST_PUSH(arena, &remarks) = "flapping";
    else if (finding->excused)
        *LIST_PUSH(arena, &remarks) = "told before";
    return remarks.len
               ? arena_printf(arena, " (%s)", arena_take(arena, texts_describe(remarks, ", ", SIZE_MAX)))
               : "";
}

const char *severity_name(Severity severity)
{
    return enum_name(&SEVERITY_TYPE, severity);
}
