/* Merging a team's accepted work, and bringing a branch of the user's up to the result. */
#pragma once

#include "lead/code/branches.h"

/* Whether some accepted work is not in the result. */
bool merge_is_due(const Branches *branches);
/*
 * Has the team merge, with the branch `into` too unless that is NULL. `task` is 0 if there is nothing to do;
 * else `team` is live, and the task is to be waited for.
 */
bool merge_begin(Invocation *lead, TeamView *team, const char *into, int64_t *task, GError **error);
/* Only ever a fast-forward, so the branch gets exactly what passed the gates. */
bool merge_into(Invocation *lead, const TeamView *team, const char *into, GError **error);
