/* A report on standard output, in each format. */
#pragma once

#include "lead/report/report.h"

void report_print_text(const Screen *screen, const Report *report);
void report_print_markdown(const Report *report);
/* With `tasks`, which are printed as they are read. */
bool report_print_json(Invocation *lead, const Screen *screen, const Report *report, GError **error);

/*
 * The report of the invocation's team as one value, for a tool. Its `tasks` end after a page, and
 * `counts` says how many there are.
 */
json_t *report_json(Invocation *lead, GError **error);
