/* The files of one worktree. Once an agent may have been there, git runs there only in its sandbox. */
#pragma once

#include "worker-shim/code/mirror_sync.h"

typedef struct {
    const char *name;
    Worktree record;
    MirrorSync sync;
    Arena *arena;
    /* What the last collecting found. */
    TextList left_out;
    TextList changed_submodules;
    const char *patched; /* the commit, with a file PATH.patch for each of those */
} Checkout;

/* For a worktree that is recorded, or with `terms` one to make. The caller holds its lock. */
bool checkout_open(Checkout *checkout, const char *name, const WorktreeTerms *terms, Client *client,
                   Arena *arena, GError **error);
const char *checkout_path(const Checkout *checkout);

/* Commits what is left, and takes its commits into the mirror. Returns their tip, or NULL. */
const char *checkout_collect(Checkout *checkout, const char *message, bool runs_hooks, GError **error);
/* Discards what is there, but for ignored files. */
bool checkout_move(Checkout *checkout, const char *commit, GError **error);
/* Moves, and runs the job's setup unless it has run on this commit. A failure of that is ERROR_VETOED. */
bool checkout_move_and_set_up(Checkout *checkout, const char *commit, const CheckJob *job, GError **error);
/* Removes the files that have been made since the last collecting, but for ignored ones and those left out.
 */
bool checkout_clean(const Checkout *checkout, GError **error);

/* Notes that the files of this commit need no saving, and stores the record. */
bool checkout_mark_saved(Checkout *checkout, const char *commit, GError **error);
bool checkout_is_saved(const Checkout *checkout, const char *commit);
