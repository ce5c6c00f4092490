#include "lead/ops/finding.h"

#include <inttypes.h>
#include <string.h>

#include "base/text.h"
#include "schemas/severity.h"

/* Why the check gave no answer, or NULL if it gave one. */
static const char *why_unanswered(const Task *task, Arena *arena)
{
    if (task->status == TASK_COMPLETED && task->end.exit_code.set)
        return NULL;
    if (task->stuck)
        return task->stuck;
    if (!text_is_empty(task->end.error))
        return task->end.error;
    if (task->status == TASK_COMPLETED)
        return "it ended with no exit code";
    return arena_printf(arena, "no answer: the task was %s", enum_name(&TASK_STATUS_TYPE, task->status));
}

/*
 * Returns the first non-blank line, without the performance data that a Nagios plugin puts after '|'. Moves
 * `*output` past that line.
 */
static const char *consume_first_line(const char **output, Arena *arena)
{
    const char *line = *output + strspn(*output, " \t\r\n");
    *output = line + strcspn(line, "\n");
    return g_strchomp(arena_copy(arena, line, strcspn(line, "|\n")));
}

/*
 * The column is named for the probe alone, because hosts differ in their URLs and logs, and those names are
 * long.
 */
static const char *column_name(const TaskSpec *task)
{
    bool has_item =
        task->probe && g_str_has_prefix(task->check, task->probe) && task->check[strlen(task->probe)] == ' ';
    return has_item ? task->probe : task->check;
}

Finding finding_of(const Task *task, Arena *arena)
{
    const char *output = task->end.result ? task->end.result : "";
    const char *message = arena_text(arena, why_unanswered(task, arena));
    bool answered = !message;
    if (answered)
        message = consume_first_line(&output, arena);
    if (!*message)
        message =
            arena_printf(arena, "exited with status %" PRId64 " and no message", task->end.exit_code.value);
    return (Finding){
        .host = arena_text(arena, task->host),
        .check = arena_text(arena, task->spec.check),
        .severity = task_severity(task),
        .message = message,
        .evidence = g_strchomp(arena_text(arena, output + strspn(output, "\r\n"))),
        .task = task->identity.id,
        .previous = task->audit.previous,
        .changed = task->audit.previous && task->audit.previous != task_severity(task),
        .answered = answered,
        .column = arena_text(arena, column_name(&task->spec)),
    };
}

static int compare_findings(const void *first, const void *second)
{
    const Finding *a = first, *b = second;
    return a->severity != b->severity ? (int)a->severity - (int)b->severity
                                      : (a->task > b->task) - (a->task < b->task);
}

void findings_sort(FindingList *findings)
{
    if (findings->len)
        qsort(findings->items, findings->len, sizeof(Finding), compare_findings);
}

bool finding_is_notable(const Finding *finding)
{
    return finding->severity == SEVERITY_WARNING || finding_is_fatal(finding);
}

bool finding_is_fatal(const Finding *finding)
{
    return finding->severity == SEVERITY_CRITICAL || finding->severity == SEVERITY_UNKNOWN;
}

bool finding_is_or_was_notable(const Finding *finding)
{
    return finding_is_notable(finding) || finding_is_notable(&(Finding){.severity = finding->previous});
}

const char *finding_change(const Finding *finding, Arena *arena)
{
    return finding->changed ? arena_printf(arena, " (was %s)", severity_name(finding->previous)) : "";
}

const char *severity_name(Severity severity)
{
    return enum_name(&SEVERITY_TYPE, severity);
}
