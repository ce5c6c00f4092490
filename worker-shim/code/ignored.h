/* The ignored files that .worktreeinclude names. They come from the worktree's own host, and never travel. */
#pragma once

#include "worker-shim/code/depot.h"

/*
 * Into a new worktree, which then ignores them whatever its .gitignore comes to say. One in which no code
 * runs gets only the user's own settings for agents.
 */
bool ignored_files_copy(const Depot *depot, const char *checkout, bool runs_code, TextList *copied,
                        GError **error);
