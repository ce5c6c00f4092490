/* The paths of tasks and locks. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* Refuses one that is empty, or could lead out of the workspace. */
bool glob_check(const char *glob, GError **error);
