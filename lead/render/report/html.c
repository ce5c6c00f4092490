/* The report as one HTML file that needs nothing else. */
#include "lead/render/report/html.h"

#include <inttypes.h>

#include "base/clock.h"
#include "lead/ops/diff.h"
#include "lead/ops/finding.h"
#include "lead/render/records.h"
#include "lead/render/report/formats.h"
#include "lead/render/report/html_diff.h"
#include "lead/render/report/summary.h"
#include "schemas/budget.h"

enum {
    MESSAGES_LISTED = 2000,
    FILES_OPENED = 20,
};

static const char *format_date(Page *page, int64_t time)
{
    g_autoptr(GDateTime) date = g_date_time_new_from_unix_local(time / SECOND);
    return page_adopt_text(page, g_date_time_format(date, "%F %T %Z"));
}

static const char *underscores_to_spaces(Page *page, const char *name)
{
    return page_adopt_text(page, g_strdelimit(g_strdup(name), "_", ' '));
}

/* Shows two decimal places, or four for an amount under one cent. */
static const char *format_dollars(const HtmlReport *html, Maybe micro_usd)
{
    int places = micro_usd.value && (double)micro_usd.value < MICRO_USD_PER_USD / 100 ? 4 : 2;
    return micro_usd.set
               ? arena_printf(html->lead->arena, "$%.*f", places, (double)micro_usd.value / MICRO_USD_PER_USD)
               : NULL;
}

static void put_tiles(const HtmlReport *html)
{
    const Report *report = html->report;
    Page *page = html->page;
    int64_t workers = 0, end = report->state == TEAM_ARCHIVED ? report->ended_at : clock_wall();
    int64_t spent = 0;
    LIST_EACH (member, html->members) {
        workers += member->ran && !member->spec.merges;
        spent += member->micro_usd.value;
    }
    size_t notable = 0;
    LIST_EACH (finding, report->findings)
        notable += finding_is_notable(finding);
    if (report->findings.len)
        PAGE_PUT(page, "tile", "label", "checks flagged", "figure",
                 page_text(page, "%zu of %zu", notable, report->findings.len));
    if ((int64_t)report->findings.len != report->counts->tasks || !report->findings.len)
        PAGE_PUT(
            page, "tile", "label", "tasks completed", "figure",
            page_text(page, "%" PRId64 " of %" PRId64, report->counts->completed, report->counts->tasks));
    PAGE_PUT(page, "tile", "label", report->state == TEAM_ARCHIVED ? "in all" : "so far", "figure",
             page_adopt_text(page, span_describe(end - report->created_at)));
    PAGE_PUT(page, "tile", "label", workers == 1 ? "worker" : "workers", "figure",
             page_number(page, workers));
    if (report->tokens.set)
        PAGE_PUT(page, "tile", "label", "tokens", "figure", page_number(page, report->tokens.value));
    if (report->cost)
        PAGE_PUT(page, "tile", "label", "spent", "figure", format_dollars(html, some(spent)));
}

static void put_outcome(const HtmlReport *html)
{
    const Report *report = html->report;
    Page *page = html->page;
    Summary summary = report_summarise(report, html->lead->arena);
    const SummaryLine *outcome = summary.items;
    PAGE_PUT(page, "page", "team", report->team, "outcome", outcome->label);
    page_put_style_sheet(page);
    PAGE_PUT(page, "header", "blueprint",
             report->blueprint ? page_text(page, "Blueprint %s", report->blueprint) : "Team", "started",
             format_date(page, report->created_at), "team", report->team, "tone",
             page_css_class(outcome->style), "outcome", outcome->label, "goal", report->goal);
    put_tiles(html);
    PAGE_PUT(page, "summary");
    LIST_EACH (line, summary)
        if (report_line_is_shared(report, line))
            PAGE_PUT(page, "summary-line", "tone", page_css_class(line->style), "label", line->label, "text",
                     line->text, "command", line->command);
}

static bool put_approvals(HtmlReport *html, G_GNUC_UNUSED GError **error)
{
    Page *page = html->page;
    LIST_EACH (approval, html->report->approvals)
        PAGE_PUT(
            page, "letter", "tone", page_css_class(STYLE_WARNING), "title",
            page_text(page, "Approval %" PRId64, approval->id), "remark",
            page_text(page, "%s from %s", enum_name(&APPROVAL_KIND_TYPE, approval->kind), approval->from),
            "text", page_excerpt(page, approval->text, html_bytes_per_text(html->report->approvals.len)));
    return true;
}

static bool put_review(HtmlReport *html, G_GNUC_UNUSED GError **error)
{
    static const Style STYLES[] = {[RANK_CRITICAL] = STYLE_BAD,
                                   [RANK_IMPORTANT] = STYLE_WARNING,
                                   [RANK_MINOR] = STYLE_ACTIVE,
                                   [RANK_INFO] = STYLE_FAINT};
    const Report *report = html->report;
    Page *page = html->page;
    if (report->verdict)
        PAGE_PUT(page, "verdict", "tone",
                 page_css_class(report->verdict == VERDICT_APPROVE ? STYLE_GOOD : STYLE_BAD), "verdict",
                 underscores_to_spaces(page, enum_name(&VERDICT_TYPE, report->verdict)));
    LIST_EACH (finding, report->review_findings)
        PAGE_PUT(page, "finding", "tone", page_css_class(STYLES[finding->severity]), "severity",
                 enum_name(&RANK_TYPE, finding->severity), "title", finding->file, "remark",
                 finding->line.set ? page_text(page, "line %" PRId64, finding->line.value) : "", "text",
                 finding->text, "evidence", "");
    return true;
}

static bool put_answers(HtmlReport *html, G_GNUC_UNUSED GError **error)
{
    LIST_EACH (answer, html->report->answers)
        PAGE_PUT(html->page, "letter", "tone", page_css_class(STYLE_PLAIN), "title", answer->subject,
                 "remark", page_text(html->page, "task %" PRId64, answer->task), "text", answer->text);
    return true;
}

static void put_files(Page *page, TextList files, int64_t more)
{
    PAGE_PUT(page, "files", "open", files.len <= FILES_OPENED ? "open" : "", "title",
             page_adopt_text(page, count_describe((int64_t)files.len + more, "file")));
    LIST_EACH (path, files)
        PAGE_PUT(page, "file", "path", *path);
    if (more)
        PAGE_PUT(page, "file", "path", page_text(page, "and %" PRId64 " more", more));
    PAGE_PUT(page, "files-end");
}

static bool put_changes(HtmlReport *html, G_GNUC_UNUSED GError **error)
{
    const Report *report = html->report;
    Page *page = html->page;
    if (report->branch)
        PAGE_PUT(page, "branch", "label", "The work is on", "branch", report->branch, "remark",
                 report->commit && report->base
                     ? page_text(page, "%.10s..%.10s", report->base, report->commit)
                     : "");
    /* The names of the files are all that can be shown where the repository is not at hand. */
    Diff diff;
    if (html->team.charter.code && lead_diff(html->lead, &(DiffTool){0}, &diff, NULL) && diff.files.len)
        html_diff(page, &diff, html->lead->arena);
    else if (report->files.len)
        put_files(page, report->files, report->more_files);
    LIST_EACH (branch, report->saved)
        PAGE_PUT(page, "branch", "label", "Saved, and not merged:", "branch", *branch, "remark", "");
    return true;
}

static bool put_gates(HtmlReport *html, G_GNUC_UNUSED GError **error)
{
    LIST_EACH (gate, html->report->gates) {
        GateStanding standing = gate_standing(gate, html->lead->arena);
        PAGE_PUT(html->page, "gate", "tone", page_css_class(standing.style), "standing", standing.word,
                 "command", gate->command, "remark", standing.detail);
    }
    return true;
}

static bool put_workers(HtmlReport *html, G_GNUC_UNUSED GError **error)
{
    static const char *const TITLES[] = {"Worker", "Host",  "Agent",  "Model",
                                         "Role",   "Tasks", "Tokens", "Cost"};
    static const size_t FIRST_NUMERIC_COLUMN = 5;
    const Report *report = html->report;
    Page *page = html->page;
    bool shown[G_N_ELEMENTS(TITLES)] = {true,        true, true, false, false, true, report->tokens.set,
                                        report->cost};
    LIST_EACH (member, html->members) {
        shown[3] |= member->spec.model != NULL;
        shown[4] |= member->spec.role != NULL;
    }
    PAGE_PUT(page, "table", "kind", "");
    for (size_t i = 0; i < G_N_ELEMENTS(TITLES); i++)
        if (shown[i])
            PAGE_PUT(page, "table-title", "kind", i < FIRST_NUMERIC_COLUMN ? "" : "figure", "text",
                     TITLES[i]);
    LIST_EACH (member, html->members) {
        const MemberSpec *spec = &member->spec;
        g_autofree char *tasks = g_strdup_printf("%" PRId64, member->tasks_done);
        g_autofree char *tokens =
            member->tokens.set ? g_strdup_printf("%" PRId64, member->tokens.value) : NULL;
        const char *cells[] = {spec->name,  member->ran ? member->host : "not started",
                               spec->agent, spec->model,
                               spec->role,  tasks,
                               tokens,      format_dollars(html, member->micro_usd)};
        PAGE_PUT(page, "table-row");
        for (size_t i = 0; i < G_N_ELEMENTS(cells); i++)
            if (shown[i])
                PAGE_PUT(page, "table-cell", "kind", i < FIRST_NUMERIC_COLUMN ? "" : "figure", "text",
                         cells[i]);
    }
    PAGE_PUT(page, "table-end");
    if (!report->tokens.set && !report->cost)
        PAGE_PUT(page, "note", "text", "No worker reported tokens or cost.");
    return true;
}

static bool put_message(void *data, const void *item, G_GNUC_UNUSED GError **error)
{
    const HtmlReport *html = data;
    const Message *message = item;
    Page *page = html->page;
    g_autoptr(GString) remark = g_string_new(format_date(page, message->sent_at));
    if (message->type != MAIL_MESSAGE)
        g_string_append_printf(remark, ", %s",
                               underscores_to_spaces(page, enum_name(&MESSAGE_KIND_TYPE, message->type)));
    if (message->approve.set)
        g_string_append(remark, message->approve.value ? ": yes" : ": no");
    g_string_append_printf(remark, ", %s", enum_name(&RECEIPT_TYPE, message->state));
    if (message->reason)
        g_string_append_printf(remark, ": %s", message->reason);
    PAGE_PUT(page, "letter", "tone",
             page_css_class(message->state == RECEIPT_BOUNCED ? STYLE_BAD : STYLE_PLAIN), "title",
             page_text(page, "%s to %s", message->from, message->to), "remark", remark->str, "text",
             page_excerpt(page, message->text,
                          html_bytes_per_text((size_t)MIN(html->team.team.messages, MESSAGES_LISTED))));
    return true;
}

/* Each worker of a run is asked to exit, and agrees. Those messages are not worth showing. */
static bool is_routine_shutdown(const Message *message)
{
    return message->type == MAIL_SHUTDOWN_REQUEST ||
           (message->type == MAIL_SHUTDOWN_RESPONSE && message->approve.value);
}

static bool put_unless_routine(void *data, const void *message, GError **error)
{
    HtmlReport *html = data;
    html->messages += !is_routine_shutdown(message);
    return is_routine_shutdown(message) || put_message(data, message, error);
}

static bool put_messages(HtmlReport *html, GError **error)
{
    ListMessages latest = {.after = MAX(html->team.team.messages - MESSAGES_LISTED, 0)};
    if (latest.after)
        PAGE_PUT(html->page, "note", "text",
                 page_text(html->page, "The first %" PRId64 " are left out; lead messages has them all.",
                           latest.after));
    if (!lead_visit(html->lead, OP_LIST_MESSAGES, &latest, put_unless_routine, html, error))
        return false;
    if (!html->messages && !latest.after)
        PAGE_PUT(html->page, "note", "text", "None was sent.");
    return true;
}

static bool put_sections(HtmlReport *html, GError **error)
{
    const Report *report = html->report;
    const struct {
        const char *id, *title;
        bool present;
        bool (*put)(HtmlReport *html, GError **error);
    } sections[] = {
        {"approvals", "Open approvals", report->approvals.len, put_approvals},
        {"answers", "Answers", report->answers.len, put_answers},
        {"review", "Review", report->verdict || report->review_findings.len, put_review},
        {"findings", "Findings", report->findings.len, html_findings},
        {"changes", "Changes", report->branch || report->files.len || report->saved.len, put_changes},
        {"gates", "Gates", report->gates.len, put_gates},
        {"timeline", "Timeline", report->dispatch.len, html_timeline},
        {"graph", "Task graph", html->edges, html_graph},
        {"tasks", "Tasks", html->outlines.len, html_tasks},
        {"spend", "Workers and spend", html->members.len, put_workers},
        {"messages", "Messages", true, put_messages},
    };
    PAGE_PUT(html->page, "contents");
    for (size_t i = 0; i < G_N_ELEMENTS(sections); i++)
        if (sections[i].present)
            PAGE_PUT(html->page, "contents-link", "id", sections[i].id, "title", sections[i].title);
    PAGE_PUT(html->page, "main");
    for (size_t i = 0; i < G_N_ELEMENTS(sections); i++) {
        if (!sections[i].present)
            continue;
        PAGE_PUT(html->page, "section", "id", sections[i].id, "title", sections[i].title);
        if (!sections[i].put(html, error))
            return false;
        PAGE_PUT(html->page, "section-end");
    }
    PAGE_PUT(html->page, "page-end", "version", SQUADBUS_VERSION, "now",
             format_date(html->page, clock_wall()));
    return true;
}

bool report_print_html(FILE *out, Lead *lead, const Report *report, GError **error)
{
    HtmlReport html = {.lead = lead, .report = report};
    if (!lead_get_team(lead, &html.team, error) ||
        !lead_collect(lead, OP_LIST_MEMBERS, &(ListMembers){0}, &html.members, error) ||
        !html_outline_tasks(&html, error))
        return false;
    html.page = page_open(out, lead->arena, error);
    if (!html.page)
        return false;
    put_outcome(&html);
    bool written = put_sections(&html, error);
    return page_close(html.page, written ? error : NULL) && written;
}
