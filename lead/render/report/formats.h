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

/*
 * Escapes text for the inside of a line. It does not escape what would start a block at the beginning of a
 * line.
 */
void markdown_put_text(FILE *out, const char *text);
/* Writes a code span, with more backticks than any run of them in the text. */
void markdown_put_code(FILE *out, const char *text);
