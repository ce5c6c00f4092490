#include "schemas/severity.h"

#include <inttypes.h>
#include <string.h>

#include "base/text.h"
#include "schemas/protocol.h"

Severity task_severity(const Task *task)
{
    if (task->status != TASK_COMPLETED || !task->end.exit_code.set)
        return SEVERITY_UNKNOWN;
    switch (task->end.exit_code.value) {
    case 0:
        return SEVERITY_OK;
    case CHECK_WARNING:
        return SEVERITY_WARNING;
    case 2:
        return SEVERITY_CRITICAL;
    case CHECK_SKIPPED:
        return SEVERITY_SKIPPED;
    default:
        return SEVERITY_UNKNOWN;
    }
}

bool severity_is_problem(Severity severity, FailOn threshold)
{
    return severity == SEVERITY_CRITICAL || severity == SEVERITY_UNKNOWN ||
           (severity == SEVERITY_WARNING && threshold == FAIL_ON_WARNING);
}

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
        .alert = task->audit.alert,
        .silenced = task->audit.silenced,
        .flapping = task->audit.flapping,
        .excused = task->audit.excused,
        .answered = answered,
        .column = arena_text(arena, column_name(&task->spec)),
    };
}
