/* Writing a report as text, Markdown or HTML. */
#pragma once

#include "lead/ops/report.h"
#include "lead/render/report/summary.h"

/*
 * Whether the line belongs in a document that others read. Local folders never do, and the suggested next
 * command does only while work is left.
 */
static inline bool report_line_is_shared(const Report *report, const SummaryLine *line)
{
    return !g_str_equal(line->label, LABEL_KEPT) &&
           (line->command != report->next || report->state != TEAM_ARCHIVED ||
            report->counts->completed < report->counts->tasks);
}

void report_print_text(const Screen *screen, const Report *report);
bool report_print_markdown(FILE *out, Lead *lead, const Report *report, GError **error);
bool report_print_html(FILE *out, Lead *lead, const Report *report, GError **error);
