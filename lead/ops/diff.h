/* What a team, a task or a member has changed. */
#pragma once

#include "lead/core/lead.h"

/*
 * With neither a member nor a task, it gives the team's result, with any completed work that is not merged
 * yet. A team without worktrees is ERROR_CONFLICT. It pins the team, and blocks while git runs.
 */
bool lead_diff(Lead *lead, const DiffTool *request, Diff *diff, GError **error);
/* Fills in the tasks that wrote the remark's lines. Lines are counted in the result that lead_diff shows. */
bool lead_find_authors(Lead *lead, const TeamView *team, Remark *remark, GError **error);
