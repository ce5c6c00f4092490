/* A daemon's log: one stamped line on standard error. */
#pragma once

#include <glib.h>

void log_line(const char *format, ...) G_GNUC_PRINTF(1, 2);
