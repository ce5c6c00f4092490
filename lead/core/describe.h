/* Times, counts and lists in words. The caller frees each result with g_free. */
#pragma once

#include "schemas/types.h"

/* A length of time, rounded: "340ms", "4.2s", "3m 20s", "2d 5h". */
char *span_describe(int64_t duration);
/* How long ago a time was, such as "5m ago". */
char *age_describe(int64_t time);
/* The local time of day, preceded by the date unless the date is today. */
char *moment_describe(int64_t time);
/* A count with its noun, such as "1 task" or "2 tasks". */
char *count_describe(int64_t count, const char *noun);
/* Joins the texts. If there are more than `max_shown`, the result is like "a, b and 3 more". */
char *texts_describe(TextList texts, const char *separator, size_t max_shown);
/* A summary such as "3 of 5 completed, 1 in progress, 1 stuck". */
char *task_counts_describe(const TaskCounts *counts);
