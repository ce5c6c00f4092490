/*
 * The steps that move commits: `worker-shim step NAME`, each with a CodeJob. What one prints is a note, or
 * the cause of its failure.
 */
#pragma once

#include "worker-shim/code/checkout.h"

typedef struct {
    CodeJob job;
    Client *client;
    Arena *arena;
} CodeStep;

/*
 * Makes the worktree if need be and, for a task, checks out what that starts from. ERROR_CONFLICT if that
 * does not merge, and ERROR_VETOED if the setup fails.
 */
bool code_prepare(const CodeStep *step, GError **error);
/* Commits a task's work, checks it and uploads it. A refusal is ERROR_VETOED. */
bool code_submit(const CodeStep *step, GError **error);
/* Saves what worktrees hold, and removes them. */
bool code_tear_down(const CodeStep *step, GError **error);
/* Uploads the base, or the job's target. Prints the parcel's id. */
bool code_share(const CodeStep *step, GError **error);
/* Brings the team's result and its saved work to the user's repository, as branches. */
bool code_deliver(const CodeStep *step, GError **error);
/* Removes the mirror of the job's repository, unless something here uses it. */
bool code_prune(const CodeStep *step, GError **error);

/* For those steps. */

/* Uploads what the worktree has that is nowhere else. `whole` is whether that was all that it holds. */
bool work_save(Checkout *checkout, bool *whole, GError **error);
/* Saves what the last collecting found changed inside submodules, on top of the work. */
bool work_save_patches(Checkout *checkout, const char *tip, GError **error);
/* The agent's commits as they go out: on top of the start, and with no private file. NULL on failure. */
const char *work_rewrite(const Checkout *checkout, const char *tip, const char *message, GError **error);
/* Uploads the commit and records the parcel, of which the caller has set the kind. */
bool work_send(const Checkout *checkout, Parcel parcel, GError **error);
/* The first folder of the commit that is a repository of its own, or NULL. */
const char *work_nested_repository(const Checkout *checkout, const char *tip);
