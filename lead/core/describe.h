/* Times, counts and lists in words. The caller frees each result with g_free. */
#pragma once

#include "schemas/types.h"

/* A length of time, rounded: "340ms", "4.2s", "3m 20s", "2d 5h". */
char *span_describe(int64_t duration);
/* "5m ago". */
char *age_describe(int64_t time);
/* The local time of day, after the date unless that is today. */
char *moment_describe(int64_t time);
/* "1 task", "2 tasks". */
char *count_describe(int64_t count, const char *noun);
/* "a, b and 3 more", if there are more than `most`. */
char *texts_describe(TextList texts, const char *separator, size_t most);
/* "3 of 5 completed, 1 in progress, 1 stuck". */
char *task_counts_describe(const TaskCounts *counts);
