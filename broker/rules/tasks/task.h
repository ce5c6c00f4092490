/* A task's status, and all that is kept in step with it: indexes, counters, its event and its dependents. */
#pragma once

#include "broker/rules/core/records.h"

/* Looks up an id that a caller gave, and checks that the caller may see the task. */
Task *task_find(Context *ctx, int64_t id, GError **error);
/* Returns a copy of the task with `blocked_by` filled in. */
Task task_view(Context *ctx, const Task *task);
/* The last number of each key is a task. */
Scan tasks_with_status(Context *ctx, TaskStatus status);
/* The ids of the tasks that are pending or in progress. */
IntList tasks_open(Context *ctx);

void task_set_status(Context *ctx, Task *task, TaskStatus status, EventKind event, const char *text);
/* Completes, fails, cancels or defers the task, and ends any claim on it. */
void task_end(Context *ctx, Task *task, TaskStatus status);
/* Ends any claim and makes the task pending, or deferred if the team is stopping. */
void task_requeue(Context *ctx, Task *task, const char *why);
/* Like task_requeue, but also resets the task's counts of failures. */
void task_reopen(Context *ctx, Task *task);

/* Makes the next tasks_evaluate decide again whether the task is blocked, ready or stuck. */
void task_reconsider(Context *ctx, int64_t id);
void tasks_evaluate(Context *ctx);
