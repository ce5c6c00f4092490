/* Clocks, times and durations, all in milliseconds. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#define SECOND INT64_C(1000)
#define MINUTE (60 * SECOND)
#define HOUR (60 * MINUTE)
#define DAY (24 * HOUR)
#define LONGEST_DURATION (3650 * DAY)

int64_t clock_wall(void);
/* This clock stands still while the machine sleeps. */
int64_t clock_monotonic(void);
/* This clock runs on while the machine sleeps. */
int64_t clock_boot(void);

/* Formats a time as in RFC 3339, in UTC. */
char *time_format(int64_t time);

/* Reads 500ms, 30s, 1.5m, 2h, 7d or 1h30m. */
bool duration_parse(const char *text, int64_t *duration, GError **error);
/* The shortest exact text that duration_parse reads. */
char *duration_format(int64_t duration);
