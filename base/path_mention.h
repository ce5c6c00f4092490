/* Recognising a file's path in a text, such as a stack trace or an agent's report. */
#pragma once

#include <stdint.h>

/* Returns the part of the path after its last slash. */
const char *path_last_name(const char *path);
/*
 * `at` is where the text has the file's last name. Returns -1 if the text names another file there, and
 * otherwise a number that is higher the more of the file's path the text has. A text may leave out leading
 * folders, or add those of a checkout.
 */
int64_t path_mention_fit(const char *text, const char *at, const char *file);
