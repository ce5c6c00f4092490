/*
 * Handles files and folders where an agent has written, and may still be writing. No link is followed, so the
 * agent may control the last part of a path. Name the folder above it with short_path.
 */
#pragma once

#include <stdbool.h>

/*
 * Opens the folder at `path` below `folder`, creating any part that is missing, and closes `folder`. Returns
 * -1 with errno set on failure.
 */
int untrusted_enter(int folder, const char *path);
/*
 * Goes down a path below `top` that begins with a slash, and cuts it after the first part that is not a real
 * folder. Returns the folder that holds its last part.
 */
int untrusted_open_deepest(const char *top, char *path);
/* `to` must not exist. Only files, folders and links are copied. False with errno set on failure. */
bool untrusted_copy(const char *from, const char *to);
/* Whether the two paths have the same names, contents and links. Two paths that do not exist are equal. */
bool untrusted_equal(const char *ours, const char *theirs);
