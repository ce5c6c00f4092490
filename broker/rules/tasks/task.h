/* A task's status, and all that is kept in step with it: indexes, counters, its event and its dependents. */
#pragma once

#include "broker/rules/core/walk.h"

/* Looks up an id that a caller gave, and checks that the caller may see the task. */
Task *task_find(Context *ctx, int64_t id, GError **error);
/* Returns a copy of the task with `blocked_by` filled in. */
Task task_view(Context *ctx, const Task *task);
/* The last number of each key is a task. */
Scan tasks_with_status(Context *ctx, TaskStatus status);

/*
 * A task is notable if merges and reviews must take it into account: it has made commits, has a duty, takes
 * part in a review, test, fix or contest, or has failed on its way to the lead. An index of these tasks saves
 * looking at all the others. Returns the first notable task above `after`, or NULL. It may return others too.
 */
Task *task_next_notable(Context *ctx, int64_t after);
#define NOTABLE_EACH(task, ctx)                                                                              \
    for (Task * (task) = task_next_notable(ctx, 0); (task);                                                  \
         (task) = task_next_notable(ctx, (task)->identity.id))
/* The ids of the notable tasks, in ascending order. */
IntList tasks_notable(Context *ctx);
/* The ids of the notable tasks that are pending, and then of those in progress. */
IntList tasks_open_notable(Context *ctx);
/* Call this if a task may have become notable without a change of its status. */
void task_index_if_notable(Context *ctx, const Task *task);

void task_set_status(Context *ctx, Task *task, TaskStatus status, EventKind event, const char *text);
/* Completes, fails, cancels or defers the task, and ends any claim on it. */
void task_end(Context *ctx, Task *task, TaskStatus status);
/* Ends any claim and makes the task pending, or deferred if the team is stopping. */
void task_requeue(Context *ctx, Task *task, const char *why);
/* Like task_requeue, but also resets the task's counts of failures. */
void task_reopen(Context *ctx, Task *task);

/* Makes the next tasks_evaluate decide again whether the task is blocked, ready or stuck. */
void task_reconsider(Context *ctx, int64_t id);
WalkAction task_visit_to_reconsider;
/* Evaluates as many of those tasks as the slice has room for. */
void tasks_evaluate(Context *ctx);
/* Evaluates one task at once, however full the slice is. */
void task_evaluate(Context *ctx, int64_t id);
/* Stores the tasks that are yet to be evaluated, for a later slice. */
void tasks_put_off_evaluation(Context *ctx);
