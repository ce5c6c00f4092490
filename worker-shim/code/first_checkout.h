/*
 * The first checkout of a worktree, at the base commit. No agent has been in the folder yet, so git needs no
 * sandbox. A working member makes the first checkouts of the members that come after it, in a folder beside
 * its own worktree.
 */
#pragma once

#include "worker-shim/code/mirror_sync.h"

/*
 * Replaces whatever is at the worktree's path. `is_complete` is false if submodules or LFS files are still to
 * be checked out, which takes a sandbox.
 */
bool first_checkout_make(const MirrorSync *sync, const WorktreeTerms *terms, bool *is_complete,
                         GError **error);
/* Makes checkouts for the next few members that wait for their first task. `terms` are the caller's own. */
bool first_checkouts_make_ahead(const MirrorSync *sync, const WorktreeTerms *terms, GError **error);
/* Removes the checkouts that the member with this worktree has made, and that nobody has taken. */
void first_checkouts_discard(const char *worktree, Arena *arena);
