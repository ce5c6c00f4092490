/* Writing a report to a screen, and to the file that --report names. */
#pragma once

#include "lead/ops/report.h"
#include "lead/render/screen.h"

/* Refuses, before any work is done, a file that the report could not be written to. NULL passes. */
bool report_file_check(const char *path, GError **error);

/* Writes the report to the file, and prints nothing. */
bool report_save(Lead *lead, const Report *report, const char *path, GError **error);
/* `path` may be NULL; its extension gives its format. If that file fails, the report is still printed. */
bool report_write(Lead *lead, Screen *screen, const Report *report, ReportFormat format, const char *path,
                  GError **error);

/*
 * The report of the lead's team as one value, for a tool. Its `tasks` end after a page, and
 * `counts` says how many there are.
 */
json_t *report_json(Lead *lead, GError **error);
