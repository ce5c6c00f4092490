#include "lead/web/views.h"

#include "lead/ops/run.h"
#include "lead/render/records.h"
#include "lead/render/report/html.h"
#include "lead/render/report/summary.h"

/* Sets a field of `json` to the HTML of one section of the report. */
static bool add_section(json_t *json, const char *name, HtmlReport *html,
                        bool (*put)(HtmlReport *html, GError **error), GError **error)
{
    g_autofree char *text = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&text, &size);
    if (!out)
        return fail_errno(error, ERROR_FAILED, "cannot draw the %s", name);
    html->page = page_open(out, html->lead->arena, error);
    bool is_written = html->page && put(html, error);
    is_written = html->page && page_close(html->page, is_written ? error : NULL) && is_written;
    (void)fclose(out);
    json_object_set_new(json, name, json_string(text));
    return is_written;
}

json_t *view_drawings(Lead *lead, G_GNUC_UNUSED const void *request, GError **error)
{
    HtmlReport html = {.lead = lead};
    if (!lead_get_team(lead, &html.team, error))
        return NULL;
    /* A drawing needs only the times of the report, and computing the rest would run git. */
    const Team *team = &html.team.team;
    html.report = &(Report){.state = team->state, .created_at = team->created_at, .ended_at = team->ended_at};
    g_autoptr(json_t) json = json_object();
    if (!lead_collect(lead, OP_LIST_MEMBERS, &(ListMembers){0}, &html.members, error) ||
        !html_outline_tasks(&html, error) ||
        (html.outlines.len && (!add_section(json, "graph", &html, html_graph, error) ||
                               !add_section(json, "timeline", &html, html_timeline, error))))
        return NULL;
    return g_steal_pointer(&json);
}

static json_t *encode_lines(Summary lines)
{
    json_t *json = json_array();
    LIST_EACH (line, lines)
        json_array_append_new(json, json_pack("{s:s,s:s,s:s?,s:s?}", "label", line->label, "tone",
                                              page_css_class(line->style), "text", line->text, "command",
                                              line->command));
    return json;
}

json_t *view_summary(Lead *lead, G_GNUC_UNUSED const void *request, GError **error)
{
    Report report;
    HtmlReport html = {.lead = lead, .report = &report};
    if (!lead_get_team(lead, &html.team, error) ||
        !report_compute(lead, &html.team, &(ReportScope){0}, &report, error))
        return NULL;
    g_autoptr(json_t) json = json_encode(&REPORT_TYPE, &report);
    json_object_set_new(json, "lines", encode_lines(report_summarise(&report, lead->arena)));
    json_object_set_new(json, "into", json_string(report.into));
    if (report.findings.len && !add_section(json, "findings_html", &html, html_findings, error))
        return NULL;
    return g_steal_pointer(&json);
}

json_t *view_proposal(Lead *lead, const void *request, GError **error)
{
    Proposal proposal;
    if (!lead_propose_run(lead, request, &proposal, error))
        return NULL;
    json_t *json = json_encode(&PROPOSAL_TYPE, &proposal);
    json_object_set_new(json, "lines", encode_lines(preview_terms(&proposal.preview, lead->arena)));
    return json;
}
