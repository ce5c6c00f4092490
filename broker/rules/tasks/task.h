/* A task's status, and all that is kept in step with it: indexes, counters, its event and its dependents. */
#pragma once

#include "broker/rules/core/records.h"

/* For an id that a caller gave. */
Task *task_find(Context *ctx, int64_t id, GError **error);
/* With its `blocked_by`. */
Task task_view(Context *ctx, const Task *task);
/* The last number of each key is a task. */
Scan tasks_with_status(Context *ctx, TaskStatus status);

void task_set_status(Context *ctx, Task *task, TaskStatus status, EventKind event, const char *text);
/* Completes, fails, cancels or defers it, and ends any claim on it. */
void task_end(Context *ctx, Task *task, TaskStatus status);
/* Ends any claim and makes it pending, or deferred if the team is stopping. */
void task_requeue(Context *ctx, Task *task, const char *why);
/* The same, with its attempts and its result forgotten. */
void task_reopen(Context *ctx, Task *task);

/* Has tasks_evaluate decide anew whether it is blocked, ready or stuck. */
void task_reconsider(Context *ctx, int64_t id);
void tasks_evaluate(Context *ctx);
