/* A daemon's log. Each call writes one line, with the time, to standard error. */
#pragma once

#include <glib.h>

void log_line(const char *format, ...) G_GNUC_PRINTF(1, 2);
