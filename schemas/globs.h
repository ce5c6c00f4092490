/* The globs that name the paths of tasks and locks. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* Refuses a glob that is empty, or could lead out of the workspace. */
bool glob_check(const char *glob, GError **error);
/*
 * Whether the glob matches the path or a folder above it. A glob may hold `*`, `**`, `?`, `[a-z]` and
 * `{a,b}`.
 */
bool glob_covers(const char *glob, const char *path);
