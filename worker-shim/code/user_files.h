/*
 * Copies the user's uncommitted files into worktrees: those that .worktreeinclude names, and settings and
 * instructions for agents. They come from the worktree's own host, and are never uploaded.
 */
#pragma once

#include "worker-shim/code/mirror_sync.h"

/* Copies the files into a new worktree, which then ignores them whatever its .gitignore says later. */
bool user_files_copy(const MirrorSync *sync, const WorktreeTerms *terms, TextList *copied, GError **error);
/*
 * Creates the folder Confinement.trusted once, with the base's settings for agents and the user's ignored
 * ones.
 */
bool trusted_settings_save(const MirrorSync *sync, const char *folder, GError **error);
