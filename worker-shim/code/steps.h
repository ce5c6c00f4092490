/*
 * The steps that move commits: `worker-shim step NAME`, each with a CodeJob. A step prints a note if it
 * succeeds, and the cause if it fails.
 */
#pragma once

#include "worker-shim/code/checkout.h"

typedef struct {
    CodeJob job;
    Client *client;
    Arena *arena;
} CodeStep;

/*
 * Creates the worktree if it is missing, and checks out the start of the job's task, if it has one. Fails
 * with ERROR_CONFLICT if the task's sources do not merge, and with ERROR_VETOED if the setup fails. Before a
 * conflict's message, it prints a line with the id of the task that last changed a conflicting file, or 0.
 */
bool code_prepare(const CodeStep *step, GError **error);
/* Copies the history that code_prepare has only linked. The step's name is `history`. */
bool code_copy_history(const CodeStep *step, GError **error);
/* Checks out the base for members that have not started yet. The step's name is `ahead`. */
bool code_prepare_ahead(const CodeStep *step, GError **error);
/* Commits a task's work, checks it and uploads it. A refusal is ERROR_VETOED. */
bool code_submit(const CodeStep *step, GError **error);
/* Saves the work in the job's worktrees, and removes them. The step's name is `salvage`. */
bool code_tear_down(const CodeStep *step, GError **error);
/* Uploads the base, or the job's target. Prints the parcel's id. */
bool code_share(const CodeStep *step, GError **error);
/* Brings the team's result and its saved work to the user's repository, as branches. */
bool code_deliver(const CodeStep *step, GError **error);
/* Prints the Diff of the job's parcels, as JSON. */
bool code_diff(const CodeStep *step, GError **error);
/* Answers the job's `diff_wish` with the changes that are in the worktree now. */
bool code_show(const CodeStep *step, GError **error);
/* Reports the lines that have changed in the worktree. Prints its tree, unless the worktree is not ready. The
 * step's name is `edits`. */
bool code_report_edits(const CodeStep *step, GError **error);
/* Removes the mirror of the job's repository, unless something here uses it. */
bool code_prune(const CodeStep *step, GError **error);
/*
 * Finds the tasks that wrote what the job's remarks are about, and prints FoundAuthors. It reads the commit
 * that the job's worktree started from or, without a worktree, the merge of the job's parcels.
 */
bool code_find_authors(const CodeStep *step, GError **error);

/* The steps share the following functions. */

/* Uploads the worktree's unsaved work. `is_fully_saved` is set to false if some of it cannot be saved in git.
 */
bool work_save(Checkout *checkout, bool *is_fully_saved, GError **error);
/* Saves the changes that checkout_collect found inside submodules, as patches on top of the work. */
bool work_save_patches(Checkout *checkout, const char *tip, GError **error);
/*
 * Rewrites the agent's commits for upload: on top of the task's start, without private files. NULL on
 * failure.
 */
const char *work_rewrite(const Checkout *checkout, const char *tip, const char *message, GError **error);
/* Uploads the parcel's commit, and records the parcel with the broker. The caller sets its kind. */
bool work_send(const Checkout *checkout, Parcel parcel, GError **error);
/* The task among the sources, or their ancestors, that last changed any of the files. 0 if none is found. */
int64_t work_last_to_change(const MirrorSync *sync, IntList sources, TextList files);
/* The first folder of the commit that is a repository of its own, or NULL. */
const char *work_nested_repository(const Checkout *checkout, const char *tip);
