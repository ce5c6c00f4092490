/* What the user has done on a branch since the team began. */
#pragma once

#include "lead/code/branches.h"

/* NULL, with ERROR_NOT_FOUND, if the repository has no such branch. */
const char *user_branch_tip(const Project *project, const char *branch, GError **error);
/* The folder in which it is checked out, or NULL. */
const char *user_branch_checkout(const Project *project, const char *branch);
/* Refuses a branch that is being rebased, bisected or merged, in any of the repository's worktrees. */
bool user_branch_check_idle(const Project *project, const char *branch, GError **error);

/* Of the commits that the team builds on, those that the branch once had and the user has removed from it. */
TextList user_branch_removed(const Project *project, const Branches *branches, const char *branch,
                             const char *tip);

/* Has the team go on from what the user has done on `squad/TEAM`, and from where its repository now is. */
bool user_branch_take_in(Invocation *lead, TeamView *team, GError **error);
