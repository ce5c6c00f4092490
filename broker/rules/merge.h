/* The tasks that bring a team's work together: a merge, and the resolving of a conflict. */
#pragma once

#include "broker/rules/context.h"

/* Its sources do not merge, so it is given back, to wait for a new task that resolves that. */
void merge_on_conflict(Context *ctx, Task *task, const char *conflict);
/* Has a run's merge wait for this work too, or adds another after one that has begun. */
bool merge_take_in(Context *ctx, const Task *work, GError **error);
/* For a resumed run: the tasks from `first` on go on from all the work so far, and are merged with it. */
bool merge_extend(Context *ctx, int64_t first, GError **error);
