/* Adding and changing tasks. The team's hooks may veto a change, and its local host is started if needed. */
#pragma once

#include "lead/ops/host.h"

/* Runs the TaskCreated hooks for each task, then adds them, all or none. It pins the team. */
bool lead_add_tasks(Lead *lead, const TaskAdd *request, TasksAdded *added, GError **error);
/* The same for tasks in JSON Lines. `source` is what error messages call the text, such as its path. */
bool lead_import_tasks(Lead *lead, const char *source, Bytes lines, TasksAdded *added, GError **error);
/*
 * Changes, retries, cancels or defers a task, and pins the team. Completing a task runs the TaskCompleted
 * hooks.
 */
bool lead_update_task(Lead *lead, const TaskUpdate *request, Task *task, GError **error);

/* The text's first line is the subject. If there is more to the text, all of it is the description. */
TaskSpec task_spec_of_text(const char *text, Arena *arena);

/*
 * Runs only the TaskCreated hooks, for the tasks that this request would add. No hook runs if the broker
 * would refuse the request. A veto is ERROR_VETOED.
 */
bool lead_check_new_tasks(Lead *lead, const TeamView *team, NewTaskList tasks, Op op, const void *request,
                          GError **error);
