/*
 * The user's files that no commit has: those that .worktreeinclude names, and settings and instructions for
 * agents. They come from the worktree's own host, and never travel.
 */
#pragma once

#include "worker-shim/code/mirror_sync.h"

/* Into a new worktree, which then ignores them whatever its .gitignore comes to say. */
bool user_files_copy(const MirrorSync *sync, const WorktreeTerms *terms, TextList *copied, GError **error);
/* Makes Confinement.trusted, unless it is there: the base's settings for agents, and the user's ignored ones.
 */
bool trusted_settings_save(const MirrorSync *sync, const char *folder, GError **error);
