/* A report on standard output, in each format. */
#pragma once

#include "lead/ops/report.h"
#include "lead/render/report/summary.h"

/* Whether the line belongs in a document for others. The next command does only while work is left. */
static inline bool report_line_travels(const Report *report, const SummaryLine *line)
{
    return !g_str_equal(line->label, LABEL_KEPT) &&
           (line->command != report->next || report->state != TEAM_ARCHIVED ||
            report->counts->completed < report->counts->tasks);
}

void report_print_text(const Screen *screen, const Report *report);
bool report_print_markdown(Invocation *lead, const Report *report, GError **error);
bool report_print_html(Invocation *lead, const Report *report, GError **error);
/* With `tasks`, which are printed as they are read. */
bool report_print_json(Invocation *lead, const Screen *screen, const Report *report, GError **error);

/*
 * The report of the invocation's team as one value, for a tool. Its `tasks` end after a page, and
 * `counts` says how many there are.
 */
json_t *report_json(Invocation *lead, GError **error);

/* Only for the inside of a line: what would start a block at its beginning is left as it is. */
void markdown_put_text(const char *text);
/* In a span that has more backticks than any run of them in the text. */
void markdown_put_code(const char *text);
