/* The tasks that bring a team's work together: a merge, and the resolving of a conflict. */
#pragma once

#include "broker/rules/core/records.h"

/* Its sources do not merge, so it is given back, to wait for a new task that resolves that. */
void merge_on_conflict(Context *ctx, Task *task, const char *conflict);
/* For a resumed run: the tasks from `first` on go on from all the work so far, and are merged with it. */
bool merge_extend(Context *ctx, int64_t first, GError **error);

/* For a completed task: work that the blueprint did not foresee must not miss the merge or its reviews. */
void merge_add_unplanned(Context *ctx, Task *task);
