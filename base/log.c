#include "base/log.h"

#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"

void log_line(const char *format, ...)
{
    g_autofree char *message = FORMAT_VARARGS(format);
    g_autofree char *stamp = time_format(clock_wall());
    g_autofree char *line = text_for_line(message);
    fprintf(stderr, "%s %s[%d] %s\n", stamp, program_invocation_short_name, getpid(), line);
}
