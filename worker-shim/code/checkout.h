/* The files of one worktree. Once an agent may have been there, git runs there only in its sandbox. */
#pragma once

#include "worker-shim/code/mirror_sync.h"

typedef struct {
    const char *name;
    Worktree record;
    MirrorSync sync;
    Arena *arena;
    bool reads_only;         /* scripts get the worktree read-only */
    bool is_new;             /* this step has created it, and has not set it up yet */
    const char *checked_out; /* if set, the commit that checkout_move_and_set_up need not check out */
    /* checkout_collect sets the rest. */
    TextList left_out;
    TextList changed_submodules;
    const char *patched; /* the collected commit plus a PATH.patch for each changed submodule */
} Checkout;

/* Opens a recorded worktree, or creates one if `terms` is given. The caller holds the worktree's lock. */
bool checkout_open(Checkout *checkout, const char *name, const WorktreeTerms *terms, Client *client,
                   Arena *arena, GError **error);
const char *checkout_path(const Checkout *checkout);
/* Whether its first checkout was finished. If not, no agent has been there. */
bool checkout_is_made(const Checkout *checkout);

/* Commits the uncommitted changes, and copies all new commits to the mirror. Returns their tip, or NULL. */
const char *checkout_collect(Checkout *checkout, const char *message, bool runs_hooks, GError **error);
/*
 * Makes a tree of the files as a commit would have them now, and writes a pack of its new objects to the file
 * `pack`. It changes nothing in the worktree, so the agent may be at work. Returns the tree, or NULL.
 */
const char *checkout_snapshot(Checkout *checkout, int pack, GError **error);
/* Checks out the commit and discards all changes. Ignored files stay. */
bool checkout_move(Checkout *checkout, const char *commit, GError **error);
/* Also runs the job's setup, unless that has run on this commit. A setup that fails is ERROR_VETOED. */
bool checkout_move_and_set_up(Checkout *checkout, const char *commit, const CheckJob *job, GError **error);
bool checkout_tag(const Checkout *checkout, const char *name, const char *commit, GError **error);
/* Whether some branch has commits that were never collected. True if git cannot tell. */
bool checkout_has_unsaved_branch(const Checkout *checkout);
/* Removes the files that were created after checkout_collect, except those that are ignored or left out. */
bool checkout_clean(const Checkout *checkout, GError **error);

/*
 * Notes that the files of this commit need no saving, and stores the record. `fingerprint` is 0, or that
 * of the worktree when it had just those files.
 */
bool checkout_mark_saved(Checkout *checkout, const char *commit, int64_t fingerprint, GError **error);
bool checkout_is_saved(const Checkout *checkout, const char *commit);
/* Whether the files still have that fingerprint. If not, only git can tell whether there is work to save. */
bool checkout_is_unchanged(const Checkout *checkout);
