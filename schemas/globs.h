/* The paths of tasks and locks. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* Refuses one that is empty, or could lead out of the workspace. */
bool glob_check(const char *glob, GError **error);
/* Whether it matches the path or one of its folders. It may hold `*`, `**`, `?`, `[a-z]` and `{a,b}`. */
bool glob_covers(const char *glob, const char *path);
