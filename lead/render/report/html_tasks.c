/* The HTML report's list of tasks, with their results. */
#include <inttypes.h>
#include <stdlib.h>

#include "base/text.h"
#include "lead/ops/finding.h"
#include "lead/render/records.h"
#include "lead/render/report/html.h"

enum {
    SUBJECT_BYTES = 200,
    TASKS_LISTED = 20000,
    TASKS_UNFOLDED = 100,
    FOLD_TASKS = 500,
    TASKS_OPENED = 10,
    BLOCKERS_LINKED = 30,
    SECTION_BYTES = 8 << 20,
    MIN_TEXT_BYTES = 400,
    MAX_TEXT_BYTES = 256 << 10,
};

size_t html_bytes_per_text(size_t texts)
{
    return CLAMP(SECTION_BYTES / MAX(texts, 1), MIN_TEXT_BYTES, MAX_TEXT_BYTES);
}

/* An Outline's first field is its id, so it can be compared with a bare id. */
static int compare_ids(const void *first, const void *second)
{
    int64_t a = *(const int64_t *)first, b = *(const int64_t *)second;
    return (a > b) - (a < b);
}

const Outline *html_outline(const HtmlReport *html, int64_t task)
{
    return html->outlines.len
               ? bsearch(&task, html->outlines.items, html->outlines.len, sizeof(Outline), compare_ids)
               : NULL;
}

static bool is_chosen(const Report *report, int64_t task)
{
    LIST_EACH (id, report->chosen)
        if (*id == task)
            return true;
    return !report->chosen.len;
}

static bool add_outline(void *data, const void *item, G_GNUC_UNUSED GError **error)
{
    HtmlReport *html = data;
    const Task *task = item;
    Arena *arena = html->lead->arena;
    if (!is_chosen(html->report, task->identity.id))
        return true;
    Outline *outline = LIST_PUSH(arena, &html->outlines);
    g_autofree char *subject = text_for_line(task->spec.subject);
    outline->id = task->identity.id;
    outline->subject = arena_take(arena, text_clip(subject, SUBJECT_BYTES));
    outline->standing = task_standing(task, &outline->style);
    if (task->spec.duty == DUTY_BASELINE && task->status == TASK_COMPLETED && task->end.error) {
        outline->standing = "a gate fails";
        outline->style = STYLE_WARNING;
    }
    if (task->end.verdict && task->end.verdict != VERDICT_APPROVE) {
        outline->standing = enum_name(&VERDICT_TYPE, task->end.verdict);
        outline->style = STYLE_WARNING;
    }
    outline->standing = g_strdelimit(arena_text(arena, outline->standing), "_", ' ');
    outline->style = outline->style ? outline->style : STYLE_FAINT;
    LIST_EACH (blocker, task->blockers)
        if (is_chosen(html->report, *blocker))
            *LIST_PUSH(arena, &outline->blockers) = *blocker;
    html->edges += outline->blockers.len;
    return true;
}

bool html_outline_tasks(HtmlReport *html, GError **error)
{
    ListTasks request = {.brief = true, .edges = true};
    if (!lead_visit(html->lead, OP_LIST_TASKS, &request, add_outline, html, error))
        return false;
    LIST_EACH (finding, html->report->findings) {
        Outline *outline = (Outline *)html_outline(html, finding->task);
        if (outline) {
            outline->standing = severity_name(finding->severity);
            outline->style = severity_style(finding->severity);
        }
    }
    return true;
}

/* A long list has the tasks with a problem first, and then the rest in folds. */
typedef enum {
    PASS_ALL,
    PASS_PROBLEMS,
    PASS_REST,
} Pass;

typedef struct {
    HtmlReport *html;
    Pass pass;
    size_t problem_count;
    size_t listed, opened;
    int64_t fold_end; /* the last id of the fold that is open; 0 if none is */
} TaskListWriter;

static bool has_problem(const Outline *outline)
{
    return outline->style == STYLE_BAD || outline->style == STYLE_WARNING;
}

static const char *describe_run(Page *page, const Task *task)
{
    GString *text = g_string_new(task->owner);
    if (task->owner && task->host)
        g_string_append_printf(text, " on %s", task->host);
    if (task->started_at && task->ended_at)
        g_string_append_printf(text, ", %s",
                               page_adopt_text(page, span_describe(task->ended_at - task->started_at)));
    if (task->attempts > 1)
        g_string_append_printf(text, ", %" PRId64 " attempts", task->attempts);
    return page_adopt_text(page, g_string_free(text, FALSE));
}

static void put_blockers(Page *page, IntList blockers)
{
    if (!blockers.len)
        return;
    size_t linked = MIN(blockers.len, BLOCKERS_LINKED);
    PAGE_PUT(page, "task-blockers");
    for (size_t i = 0; i < linked; i++)
        PAGE_PUT(page, "task-blocker", "task", page_number(page, blockers.items[i]));
    PAGE_PUT(page, "task-blockers-end", "more",
             linked < blockers.len ? page_text(page, "and %zu more", blockers.len - linked) : "");
}

static void end_fold(TaskListWriter *writer)
{
    if (writer->fold_end)
        PAGE_PUT(writer->html->page, "fold-end");
    writer->fold_end = 0;
}

static void ensure_fold_open(TaskListWriter *writer, int64_t task)
{
    if (task <= writer->fold_end)
        return;
    end_fold(writer);
    const HtmlReport *html = writer->html;
    writer->fold_end = MIN((task + FOLD_TASKS - 1) / FOLD_TASKS * FOLD_TASKS,
                           html->outlines.items[html->outlines.len - 1].id);
    PAGE_PUT(html->page, "fold", "first", page_number(html->page, task), "last",
             page_number(html->page, writer->fold_end));
}

static bool put_task(void *data, const void *item, G_GNUC_UNUSED GError **error)
{
    TaskListWriter *writer = data;
    const Task *task = item;
    Page *page = writer->html->page;
    const Outline *outline = html_outline(writer->html, task->identity.id);
    if (!outline || writer->listed == TASKS_LISTED ||
        (writer->pass != PASS_ALL && has_problem(outline) != (writer->pass == PASS_PROBLEMS)))
        return true;
    if (writer->pass == PASS_REST || writer->listed >= TASKS_UNFOLDED)
        ensure_fold_open(writer, outline->id);
    writer->listed++;
    bool is_expanded = task->status == TASK_FAILED && !task->spec.check && writer->opened++ < TASKS_OPENED;
    size_t max_bytes =
        html_bytes_per_text(has_problem(outline) ? writer->problem_count : writer->html->outlines.len);
    const char *result = text_is_empty(task->end.result) && task->ended_at ? "(no output)" : task->end.result;

    PAGE_PUT(page, "task", "open", is_expanded ? "open" : "", "task", page_number(page, outline->id), "tone",
             page_css_class(outline->style), "standing", outline->standing, "subject", outline->subject,
             "remark", describe_run(page, task));
    put_blockers(page, outline->blockers);
    PAGE_PUT(page, "task-end", "trouble",
             page_excerpt(page, task->stuck ? task->stuck : task->end.error, max_bytes), "result",
             page_excerpt(page, result, max_bytes));
    return true;
}

static bool put_pass(TaskListWriter *writer, Pass pass, const char *title, GError **error)
{
    writer->pass = pass;
    if (title)
        PAGE_PUT(writer->html->page, "heading", "text", title);
    bool listed = report_visit_tasks(writer->html->lead, writer->html->report, put_task, writer, error);
    end_fold(writer);
    return listed;
}

bool html_tasks(HtmlReport *html, GError **error)
{
    TaskListWriter writer = {.html = html};
    LIST_EACH (outline, html->outlines)
        writer.problem_count += has_problem(outline);
    if (html->outlines.len > TASKS_LISTED)
        PAGE_PUT(html->page, "note", "text",
                 page_text(html->page,
                           "%d of %zu tasks are listed, those with a problem before any other. "
                           "lead result --json has them all.",
                           TASKS_LISTED, html->outlines.len));
    if (html->outlines.len <= TASKS_UNFOLDED)
        return put_pass(&writer, PASS_ALL, NULL, error);
    return (!writer.problem_count || put_pass(&writer, PASS_PROBLEMS, "With a problem", error)) &&
           (writer.problem_count == html->outlines.len ||
            put_pass(&writer, PASS_REST, writer.problem_count ? "The rest" : NULL, error));
}
