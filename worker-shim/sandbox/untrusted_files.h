/*
 * Files and folders where an agent has written, and may be writing. No link is followed, so the last part of
 * a path may be the agent's; name its folder with short_path.
 */
#pragma once

#include <stdbool.h>

/* Opens a folder in `parent`, and makes it if need be. It closes `parent`. -1, with errno set, on failure. */
int untrusted_enter(int parent, const char *name);
/* `to` must not exist. What is no file, folder or link is left out. False with errno set. */
bool untrusted_copy(const char *from, const char *to);
/* Whether they have the same names, contents and links. Two that do not exist are equal. */
bool untrusted_equal(const char *ours, const char *theirs);
