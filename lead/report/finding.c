#include "lead/report/finding.h"

#include <inttypes.h>
#include <string.h>

#include "base/text.h"
#include "schemas/protocol.h"

static Severity severity_of(const Task *task)
{
    if (task->status != TASK_COMPLETED || !task->end.exit_code.set)
        return SEVERITY_UNKNOWN;
    switch (task->end.exit_code.value) {
    case 0:
        return SEVERITY_OK;
    case 1:
        return SEVERITY_WARNING;
    case 2:
        return SEVERITY_CRITICAL;
    case CHECK_SKIPPED:
        return SEVERITY_SKIPPED;
    default:
        return SEVERITY_UNKNOWN;
    }
}

/* NULL if the check answered for itself. */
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

/* The first line with anything on it, less a plugin's performance data. Moves `*output` past it. */
static const char *take_message(const char **output, Arena *arena)
{
    const char *line = *output + strspn(*output, " \t\r\n");
    *output = line + strcspn(line, "\n");
    return g_strchomp(arena_copy(arena, line, strcspn(line, "|\n")));
}

Finding finding_of(const Task *task, Arena *arena)
{
    const char *output = task->end.result ? task->end.result : "";
    const char *message = arena_text(arena, why_unanswered(task, arena));
    if (!message)
        message = take_message(&output, arena);
    if (!*message)
        message =
            arena_printf(arena, "exited with status %" PRId64 " and no message", task->end.exit_code.value);
    return (Finding){
        .host = arena_text(arena, task->host),
        .check = arena_text(arena, task->spec.check),
        .severity = severity_of(task),
        .message = message,
        .evidence = g_strchomp(arena_text(arena, output + strspn(output, "\r\n"))),
        .task = task->identity.id,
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

const char *severity_name(Severity severity)
{
    return enum_name(&SEVERITY_TYPE, severity);
}

Style severity_style(Severity severity)
{
    static const Style STYLES[] = {
        [SEVERITY_CRITICAL] = STYLE_BAD, [SEVERITY_UNKNOWN] = STYLE_BAD,   [SEVERITY_WARNING] = STYLE_WARNING,
        [SEVERITY_OK] = STYLE_GOOD,      [SEVERITY_SKIPPED] = STYLE_FAINT,
    };
    return STYLES[severity];
}

/* Where the name is in the list. A new one is appended. */
static size_t place_of(const char *name, TextList *list, GHashTable *places, Arena *arena)
{
    size_t *place = g_hash_table_lookup(places, name);
    if (!place) {
        place = ARENA_NEW(arena, size_t);
        *place = list->len;
        *LIST_PUSH(arena, list) = name;
        g_hash_table_insert(places, (char *)name, place);
    }
    return *place;
}

Grid findings_grid(FindingList findings, Arena *arena)
{
    Grid grid = {0};
    g_autoptr(GHashTable) rows = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) columns = g_hash_table_new(g_str_hash, g_str_equal);
    LIST_EACH (finding, findings) {
        place_of(finding->host, &grid.hosts, rows, arena);
        place_of(finding->check, &grid.checks, columns, arena);
    }
    grid.cells = arena_alloc(arena, grid.hosts.len * grid.checks.len * sizeof *grid.cells);
    LIST_EACH (finding, findings) {
        Severity *cell = &grid.cells[place_of(finding->host, &grid.hosts, rows, arena) * grid.checks.len +
                                     place_of(finding->check, &grid.checks, columns, arena)];
        if (*cell == SEVERITY_UNSET)
            *cell = finding->severity;
    }
    return grid;
}
