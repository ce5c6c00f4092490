/* Inspects one of the user's branches: its tip, whether it can be moved, and what was removed from it. */
#pragma once

#include "lead/ops/code/branches.h"

/* NULL, with ERROR_NOT_FOUND, if the repository has no such branch. */
const char *user_branch_tip(const Project *project, const char *branch, GError **error);
/* The folder in which the branch is checked out, or NULL. */
const char *user_branch_checkout(const Project *project, const char *branch);
/* Refuses a branch that is being rebased, bisected or merged, in any of the repository's worktrees. */
bool user_branch_check_idle(const Project *project, const char *branch, GError **error);
/*
 * Moves the branch, unless it has left `tip`, which is NULL for a new branch. A branch that is checked out is
 * only fast-forwarded, and its files change too. `reason` is for the reflog.
 */
bool user_branch_move(const Project *project, const char *branch, const char *tip, const char *result,
                      const char *reason, GError **error);
/* The commits that the branch has been at. */
TextList user_branch_reflog(const Project *project, const char *branch);

/*
 * The tips of the commits that the user has removed from the branch, which a merge must not bring back. They
 * do not include a merge that was only undone, nor commits that were only moved to the branch that the team
 * began on.
 */
TextList removed_commits(const Project *project, const Branches *branches, const char *branch,
                         const char *tip);
