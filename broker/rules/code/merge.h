/* The tasks that bring a team's work together: a merge, and the resolving of a conflict. */
#pragma once

#include "broker/rules/core/walk.h"

/* Requeues a task whose starting commits conflict, to wait for a new task that resolves the conflict. */
void merge_on_conflict(Context *ctx, Task *task, const char *conflict, IntList authors);
/*
 * When a team is resumed, hands out the request's comments. In a run, it also makes the new tasks (ids from
 * `first`) start from all the work so far, lets a halted review go on, and adds a merge.
 */
bool merge_extend(Context *ctx, const TeamResume *request, int64_t first, GError **error);

/*
 * Call this when a task has completed. If the blueprint did not foresee its work, this function makes sure
 * that the work is reviewed and merged. A fix is tested again, too.
 */
void merge_add_unplanned(Context *ctx, Task *task);
/* Makes a run's new merge, the subject, wait for a task that has not ended. */
WalkAction merge_visit_open_task;
