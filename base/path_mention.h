/* Recognises a file's path in a text, such as a stack trace or an agent's report. */
#pragma once

#include <stdint.h>

/* Returns the part of the path after its last slash. */
const char *path_last_name(const char *path);
/*
 * `at` points to an occurrence of path_last_name(file) in the text. Returns -1 if the text names another file
 * there, and otherwise a score that rises with how much of the file's path the text has. A text may leave out
 * leading folders, or add the folders of a checkout.
 */
int64_t path_mention_fit(const char *text, const char *at, const char *file);
