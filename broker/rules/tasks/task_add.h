/* These functions check new tasks, add them to the team, and assign them. */
#pragma once

#include "broker/rules/core/walk.h"

/*
 * Adds a request's tasks, which get the next free ids. A refusal changes nothing. If the command has staged
 * tasks, `tasks` are their samples, and a walk adds the staged ones.
 */
bool tasks_add(Context *ctx, NewTaskList tasks, GError **error);
/* Adds a StagedPart. The subject is the id of the request's first task. */
WalkAction tasks_visit_staged;
TasksAdded tasks_added_view(Context *ctx, int64_t first, int64_t count);
/* Makes the checks of a new task that depend on neither its team nor its caller. */
bool task_check_alone(Context *ctx, const TaskSpec *spec, GError **error);
/* Puts the task's name in front of the error. Returns false. */
bool task_blame(const TaskSpec *spec, GError **error);
/*
 * Adds a task that inherits its hosts from another task. It is accepted even if some of those hosts are gone.
 */
bool task_add_derived(Context *ctx, NewTask task, GError **error);
/* If `name` is NULL or empty, the task is left with no assignee. */
bool task_assign(Context *ctx, Task *task, const char *name, GError **error);
bool task_check_assignee(Context *ctx, const char *name, const char *command, GError **error);
