/* What the user has taken out of a branch since the team began to build on it. */
#pragma once

#include "lead/ops/code/branches.h"

/*
 * The tips of those commits, which a merge must not bring back. A merge that the user has only undone is not
 * among them, nor are commits that they have only moved to the branch that the team began on.
 */
TextList removed_commits(const Project *project, const Branches *branches, const char *branch,
                         const char *tip);
