/* These functions check new tasks, add them to the team, and assign them. */
#pragma once

#include "broker/rules/core/records.h"

/* The tasks get the next free ids. A refusal changes nothing. */
bool tasks_add(Context *ctx, NewTaskList tasks, GError **error);
/*
 * Adds a task that inherits its hosts from another task. It is accepted even if some of those hosts are gone.
 */
bool task_add_derived(Context *ctx, NewTask task, GError **error);
/* If `name` is NULL or empty, the task is left with no assignee. */
bool task_assign(Context *ctx, Task *task, const char *name, GError **error);
bool task_check_assignee(Context *ctx, const char *name, const char *command, GError **error);
