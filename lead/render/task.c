#include <inttypes.h>

#include "base/clock.h"
#include "base/text.h"
#include "lead/render/records.h"

const char *task_standing(const Task *task, Style *style)
{
    static const Style STYLES[] = {
        [TASK_IN_PROGRESS] = STYLE_ACTIVE, [TASK_COMPLETED] = STYLE_GOOD,   [TASK_FAILED] = STYLE_BAD,
        [TASK_CANCELLED] = STYLE_FAINT,    [TASK_DEFERRED] = STYLE_WARNING,
    };
    *style = task->stuck ? STYLE_WARNING : STYLES[task->status];
    if (task->status == TASK_PENDING && (task->stuck || task->blocked_by.len))
        return task->stuck ? "stuck" : "blocked";
    return enum_name(&TASK_STATUS_TYPE, task->status);
}

static char *join_ids(const char *prefix, IntList ids)
{
    if (!ids.len)
        return NULL;
    GString *text = g_string_new(prefix);
    LIST_EACH (id, ids)
        g_string_append_printf(text, "%s%" PRId64, id == ids.items ? "" : ", ", *id);
    return g_string_free(text, FALSE);
}

static char *running_time(const Task *task)
{
    int64_t end = task->status == TASK_IN_PROGRESS ? clock_wall() : task->ended_at;
    return task->started_at && end ? span_describe(end - task->started_at) : NULL;
}

static void add_task_row(Table *table, const void *record)
{
    const Task *task = record;
    Style style;
    const char *standing = task_standing(task, &style);
    const char *problem = task->status == TASK_FAILED ? task->end.error : task->stuck;
    table_id(table, task->identity.id);
    table_cell(table, style, standing);
    table_cell(table, STYLE_PLAIN, task->owner);
    table_take(table, STYLE_PLAIN, running_time(task));
    table_cell(table, STYLE_PLAIN, task->spec.subject);
    table_take(table, STYLE_FAINT, problem ? g_strdup(problem) : join_ids("waits for ", task->blocked_by));
}

const RecordFormat TASK_FORMAT = {
    .type = &TASK_TYPE,
    .columns = (const Column[]){{"ID", .right = true},
                                {.title = "STATUS"},
                                {"OWNER", .optional = true},
                                {"TIME", .right = true, .optional = true},
                                {"SUBJECT", .elastic = true},
                                {"NOTE", .elastic = true, .optional = true},
                                {0}},
    .add_row = add_task_row,
};

static void print_fact(const Screen *screen, const char *label, Style style, const char *text)
{
    if (text_is_empty(text))
        return;
    g_autofree char *padded = g_strdup_printf("%-11s", label);
    g_autofree char *line = text_for_line(text);
    screen_put(screen, STYLE_FAINT, padded);
    screen_put(screen, style, line);
    fputc('\n', screen->out);
}

static void print_fact_and_free(const Screen *screen, const char *label, char *text)
{
    print_fact(screen, label, STYLE_PLAIN, text);
    g_free(text);
}

static char *number_if(bool shown, int64_t number)
{
    return shown ? g_strdup_printf("%" PRId64, number) : NULL;
}

static void print_section(const Screen *screen, const char *title, const char *text)
{
    if (text_is_empty(text))
        return;
    screen_heading(screen, title);
    screen_quote(screen, text);
}

static void print_findings(const Screen *screen, ReviewFindingList findings)
{
    static const Column COLUMNS[] = {{.title = ""}, {.title = ""}, {.title = ""}, {0}};
    if (findings.len)
        screen_heading(screen, "Findings");
    g_autoptr(Table) table = table_new(screen, COLUMNS);
    LIST_EACH (finding, findings) {
        g_autofree char *line = number_if(finding->line.set, finding->line.value);
        table_cell(table, finding->severity == RANK_CRITICAL ? STYLE_BAD : STYLE_PLAIN,
                   enum_name(&RANK_TYPE, finding->severity));
        table_take(table, STYLE_PLAIN, g_strjoin(":", finding->file, line, NULL));
        table_cell(table, STYLE_PLAIN, finding->text);
    }
    table_print(table);
}

void task_print(const Screen *screen, const Task *task, const char *output_file)
{
    g_autofree char *subject = text_for_line(task->spec.subject);
    g_autofree char *title = g_strdup_printf("Task %" PRId64 ": %s", task->identity.id, subject);
    screen_put(screen, STYLE_STRONG, title);
    fputc('\n', screen->out);

    Style style;
    const char *standing = task_standing(task, &style);
    print_fact(screen, "Status", style, standing);
    print_fact(screen, "Because", STYLE_PLAIN, task->stuck);
    print_fact_and_free(screen, "Waits for", join_ids("", task->blocked_by));
    print_fact_and_free(screen, "Follows", number_if(task->parent, task->parent));
    print_fact(screen, "Key", STYLE_PLAIN, task->spec.key);
    print_fact(screen, "Owner", STYLE_PLAIN, task->owner);
    print_fact(screen, "Role", STYLE_PLAIN, task->spec.role);
    print_fact_and_free(screen, "Host",
                        task->host ? g_strdup(task->host) : texts_describe(task->spec.hosts, ", ", SIZE_MAX));
    print_fact_and_free(screen, "Paths", texts_describe(task->spec.paths, ", ", SIZE_MAX));
    print_fact_and_free(screen, "Priority", number_if(task->spec.priority, task->spec.priority));
    print_fact_and_free(screen, "Attempts", number_if(task->attempts, task->attempts));
    print_fact_and_free(screen, "Added", moment_describe(task->created_at));
    print_fact_and_free(screen, "Started", task->started_at ? moment_describe(task->started_at) : NULL);
    print_fact_and_free(screen, "Time", running_time(task));
    print_fact_and_free(screen, "Exit code", number_if(task->end.exit_code.set, task->end.exit_code.value));
    print_fact(screen, "Verdict", STYLE_PLAIN, enum_name(&VERDICT_TYPE, task->end.verdict));
    print_fact(screen, "Output", STYLE_PLAIN, output_file);

    print_section(screen, "Description", task->spec.description);
    print_section(screen, "Command", task->spec.command);
    print_section(screen, "Error", task->end.error);
    print_section(screen, "Result", task->end.result);
    print_section(screen, "Standard error", task->end.errors);
    print_findings(screen, task->end.findings);
}

void task_print_outcome(Screen *screen, const char *verb, const Task *task)
{
    screen_outcome(screen, &TASK_TYPE, task, "%s task %" PRId64 ": %s", verb, task->identity.id,
                   task->spec.subject);
    if (task->stuck)
        screen_say(screen, "It cannot run as things are: %s", task->stuck);
}
