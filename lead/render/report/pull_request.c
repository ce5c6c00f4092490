#include "lead/render/report/pull_request.h"

#include <inttypes.h>
#include <string.h>

#include "base/text.h"
#include "lead/forge/pull_form.h"
#include "lead/plans/origin.h"
#include "lead/render/records.h"
#include "lead/render/report/formats.h"
#include "lead/render/report/markdown_text.h"

enum {
    TITLE_BYTES = 200,
    MAX_ITEMS = 100,    /* of a list; forges limit the size of a body */
    BODY_BYTES = 65000, /* GitHub refuses one of over 65,536 characters */
    COMMAND_BYTES = 500,
    MESSAGE_BYTES = 600,
    RESULT_BYTES = 3000,
};

typedef struct {
    Lead *lead;
    FILE *out;
    const char *files_url, *project;
    const ChangeSummary *change;
    const PullReply *reply;
    PlanOrigin origin;
    Report report;
    int items;
} Writer;

typedef bool (*Print)(Writer *writer, GError **error);

static bool print_plan(Writer *writer, G_GNUC_UNUSED GError **error)
{
    const char *path = writer->origin.path;
    if (!path)
        return true;
    /* Readers have no use for the folders of this machine. */
    if (*path == '/') {
        markdown_put_code(writer->out, strrchr(path, '/') + 1);
        return true;
    }
    g_autofree char *address = g_uri_escape_string(path, "/", FALSE);
    fputc('[', writer->out);
    markdown_put_text(writer->out, path);
    fprintf(writer->out, "](%s%s)", writer->files_url ? writer->files_url : "", address);
    return true;
}

static void print_part(FILE *out, const char *start, const char *id, const char *text)
{
    fprintf(out, "%s%s%s", start, id, *id && !text_is_empty(text) ? ": " : "");
    markdown_put_text(out, text ? text : "");
    fputc('\n', out);
}

static bool has_sub_plans(const Writer *writer)
{
    return writer->origin.parts.len && !writer->origin.milestone;
}

static bool print_sub_plans(Writer *writer, G_GNUC_UNUSED GError **error)
{
    const PlanOrigin *origin = &writer->origin;
    LIST_EACH (part, origin->parts)
        if (!origin->milestone)
            print_part(writer->out, origin->parts.len > 1 ? "- " : "", part->id, part->title);
    return true;
}

static bool print_milestone(Writer *writer, G_GNUC_UNUSED GError **error)
{
    if (writer->origin.milestone)
        print_part(writer->out, "Milestone ", writer->origin.milestone->id, writer->origin.milestone->title);
    return true;
}

static void print_fact(FILE *out, const PlanOrigin *origin, const PlanPart *part, const char *fact)
{
    if (fact)
        print_part(out, origin->parts.len > 1 ? "- " : "", origin->parts.len > 1 ? part->id : "", fact);
}

static bool print_gate_scores(Writer *writer, G_GNUC_UNUSED GError **error)
{
    LIST_EACH (part, writer->origin.parts)
        print_fact(writer->out, &writer->origin, part, part->gate_score);
    return true;
}

static bool print_waves(Writer *writer, G_GNUC_UNUSED GError **error)
{
    LIST_EACH (part, writer->origin.parts)
        print_fact(writer->out, &writer->origin, part, part->wave);
    return true;
}

static bool print_phase(void *data, const void *item, G_GNUC_UNUSED GError **error)
{
    Writer *writer = data;
    const Task *task = item;
    const char *key = task->spec.key;
    if (!key || task->parent || !g_str_has_prefix(key, has_sub_plans(writer) ? "sp" : KEY_STEP) ||
        writer->items++ >= MAX_ITEMS)
        return true;
    print_part(writer->out, task->status == TASK_COMPLETED ? "- [x] " : "- [ ] ", "", task->spec.subject);
    return true;
}

static bool print_phases(Writer *writer, GError **error)
{
    return !writer->origin.path ||
           report_visit_tasks(writer->lead, &writer->report, print_phase, writer, error);
}

static void begin_command(Writer *writer, const char *command)
{
    g_autofree char *shown = text_clip(command, COMMAND_BYTES);
    writer->items++;
    fprintf(writer->out, "- ");
    markdown_put_code(writer->out, shown);
}

static bool print_command(void *data, const void *item, G_GNUC_UNUSED GError **error)
{
    Writer *writer = data;
    const Task *task = item;
    if (!task->spec.command || task->spec.duty || task->spec.check || !task->end.exit_code.set ||
        writer->items >= MAX_ITEMS)
        return true;
    begin_command(writer, task->spec.command);
    fprintf(writer->out, ": %s (exit %" PRId64 ")\n", task->end.exit_code.value ? "FAILED" : "passed",
            task->end.exit_code.value);
    return true;
}

/* Lists only what squadbus itself ran, because an agent's word that it ran a test is not evidence. */
static bool print_verification(Writer *writer, GError **error)
{
    LIST_EACH (gate, writer->report.gates) {
        if (!gate->passed && !gate->merged && !gate->fails_on_base)
            continue;
        g_autofree char *tasks = count_describe(gate->passed, "task");
        begin_command(writer, gate->command);
        fprintf(writer->out, ": %s",
                gate->merged == GATE_STATUS_PASSED ? "passed on the merged result"
                : gate->merged                     ? "FAILED on the merged result"
                                                   : "not run on the merged result");
        fprintf(writer->out, "; passed for %s%s\n", tasks,
                gate->fails_on_base ? "; failed before the work" : "");
    }
    if (!report_visit_tasks(writer->lead, &writer->report, print_command, writer, error))
        return false;
    if (!writer->items)
        fprintf(writer->out, "NOT TESTED: no gate passed, and no command ran.");
    return true;
}

static bool print_summary(Writer *writer, G_GNUC_UNUSED GError **error)
{
    LIST_EACH (message, writer->change->messages) {
        char *body = arena_take(writer->lead->arena, text_clip(*message, MESSAGE_BYTES));
        fprintf(writer->out, "- ");
        markdown_put_line(writer->out, strsep(&body, "\n"));
        fputc('\n', writer->out);
        if (body)
            markdown_put_lines(writer->out, body, "  ");
    }
    return true;
}

static bool print_report(Writer *writer, GError **error)
{
    return report_print_markdown(writer->out, writer->lead, &writer->report, error);
}

/* Returns what `print` writes, or NULL on failure. */
static const char *print_to_string(Writer *writer, Print print, GError **error)
{
    g_autofree char *text = NULL;
    size_t size;
    writer->out = open_memstream(&text, &size);
    if (!writer->out) {
        error_set_errno(error, ERROR_FAILED, "cannot write the pull request");
        return NULL;
    }
    writer->items = 0;
    bool is_printed = print(writer, error);
    fclose(writer->out);
    return is_printed ? g_strchomp(arena_text(writer->lead->arena, text)) : NULL;
}

static const char *fit_body(const char *body, Arena *arena)
{
    if (strlen(body) <= BODY_BYTES)
        return arena_printf(arena, "%s\n", body);
    const char *end = memrchr(body, '\n', BODY_BYTES);
    return arena_printf(arena, "%.*s\n\n(The rest is left out for its length; `lead result` has it.)\n",
                        end ? (int)(end - body) : 0, body);
}

static bool write_body(Writer *writer, const char *root, PullRequest *request, GError **error)
{
    static const struct {
        const char *title, *heading_pattern;
        Print print;
    } TOPICS[] = {
        {"Summary", "summary|description|goal", print_summary},
        {"Plan", "^(?!.*sub.?plan)(?!.*test).*plan", print_plan},
        {"Sub-plan", "sub.?plan|^sp\\b|title", print_sub_plans},
        {"Milestone", "milestone", print_milestone},
        {"Phases", "phase|step", print_phases},
        {"Gate score", "score", print_gate_scores},
        {"Wave", "wave", print_waves},
        {"Verification", "verif|test|command|gate", print_verification},
    };
    Arena *arena = writer->lead->arena;
    PullAnswerList answers = {0};
    for (size_t i = 0; i < G_N_ELEMENTS(TOPICS); i++) {
        const char *markdown = print_to_string(writer, TOPICS[i].print, error);
        if (!markdown)
            return false;
        *LIST_PUSH(arena, &answers) =
            (PullAnswer){TOPICS[i].title, TOPICS[i].heading_pattern, markdown, false};
    }
    g_autoptr(GString) body = g_string_new(NULL);
    const PlanOrigin *origin = &writer->origin;
    if (origin->issue)
        g_string_printf(body, "Closes %s#%" PRId64 "\n\n",
                        g_strcmp0(writer->project, origin->issue_project) ? origin->issue_project : "",
                        origin->issue);
    /* The issue's text is not repeated, as it could mention people or close other issues. */
    if (origin->issue && writer->report.goal)
        writer->report.goal = arena_copy(arena, writer->report.goal, strcspn(writer->report.goal, "\n"));
    const char *title_start = "", *report = print_to_string(writer, print_report, error);
    if (!report ||
        (has_sub_plans(writer) && !pull_form_fill(root, answers, body, &title_start, arena, error)))
        return false;
    LIST_EACH (answer, answers)
        if (!answer->is_placed && *answer->markdown)
            g_string_append_printf(body, "### %s\n\n%s\n\n", answer->title, answer->markdown);
    g_string_append_printf(body, "<details><summary>The team's report</summary>\n\n%s\n\n</details>", report);
    request->body = fit_body(body->str, arena);
    /* The goal of a run from a plan or an issue begins with a title already. */
    const char *goal = origin->path || origin->issue ? writer->report.goal : writer->change->title;
    g_autofree char *title =
        text_for_line(goal ? arena_copy(arena, goal, strcspn(goal, "\n")) : request->team);
    request->title =
        arena_take(arena, text_clip(arena_printf(arena, "%s%s", title_start, title), TITLE_BYTES));
    return true;
}

bool pull_request_write(Lead *lead, const PullFacts *facts, PullRequest *request, GError **error)
{
    Writer writer = {.lead = lead,
                     .files_url = forge_files_url(facts->forge, request->base),
                     .project = facts->forge->project,
                     .change = &facts->change};
    g_autoptr(GError) origin_error = NULL;
    if (!origin_load(lead, facts->team, &writer.origin, &origin_error))
        lead_note(lead, "%s", origin_error->message);
    return report_compute(lead, facts->team, &(ReportScope){0}, &writer.report, error) &&
           write_body(&writer, facts->forge->root, request, error);
}

static bool print_fix(Writer *writer, const Comment *first, GError **error)
{
    Arena *arena = writer->lead->arena;
    Task task;
    if (!ask_task_get(writer->lead, &(TaskGet){first->task}, &task, error))
        return false;
    /* The user's own advice to the team has no source, and stays private. */
    LIST_EACH (comment, writer->reply->comments)
        if (comment->task == first->task && comment->given.source) {
            fprintf(writer->out, "\n> ");
            markdown_put_line(writer->out, comment_headline(&comment->given, arena));
            fputc('\n', writer->out);
        }
    fprintf(writer->out, "\n**");
    markdown_put_text(writer->out, first->member ? first->member : "The team");
    fprintf(writer->out, "** %s\n\n",
            first->status != TASK_COMPLETED ? "could not finish this:"
            : task.commit                   ? "made a change:"
                                            : "changed nothing:");
    g_autofree char *result = text_clip(first->result ? first->result : "", RESULT_BYTES);
    markdown_put_lines(writer->out, result, "");
    return true;
}

static bool print_reply(Writer *writer, GError **error)
{
    const PullReply *reply = writer->reply;
    g_autoptr(GHashTable) tasks = g_hash_table_new(g_int64_hash, g_int64_equal);
    fprintf(writer->out, "The squadbus team has answered. The branch is now at %.12s.\n", reply->commit);
    if (reply->merged)
        print_part(writer->out, "\nThe team resolved the conflict with ", "", reply->merged);
    LIST_EACH (comment, reply->comments)
        if (g_hash_table_add(tasks, &comment->task) && !print_fix(writer, comment, error))
            return false;
    return true;
}

const char *pull_reply_write(Lead *lead, const PullReply *reply, GError **error)
{
    const char *text = print_to_string(&(Writer){.lead = lead, .reply = reply}, print_reply, error);
    return text ? fit_body(text, lead->arena) : NULL;
}
