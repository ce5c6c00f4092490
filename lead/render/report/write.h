/* Getting a report to its readers: on standard output, and in the file that --report names. */
#pragma once

#include "lead/ops/report.h"

/* Refuses, before any work is done, a file that the report could not be written to. NULL passes. */
bool report_file_check(const char *path, GError **error);

/* Only writes the file. */
bool report_save(Invocation *lead, const Report *report, const char *path, GError **error);
/* `path` may be NULL; its extension gives its format. If that file fails, the report is still printed. */
bool report_write(Invocation *lead, const Report *report, ReportFormat format, const char *path,
                  GError **error);
