/* The ignored files that .worktreeinclude names. They come from the worktree's own host, and never travel. */
#pragma once

#include "worker-shim/code/depot.h"

/* Into a new worktree, which then ignores them whatever its .gitignore comes to say. */
bool ignored_files_copy(const Depot *depot, const char *checkout, TextList *copied, GError **error);
