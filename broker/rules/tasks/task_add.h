/* Adding tasks. */
#pragma once

#include "broker/rules/core/records.h"

/* They get the next ids. A refusal changes nothing. */
bool tasks_add(Context *ctx, NewTaskList tasks, GError **error);
/* The same, for one that inherits its hosts: that some of them have gone since does not refuse it. */
bool task_add_derived(Context *ctx, NewTask task, GError **error);
/* NULL or an empty name takes the assignee away. */
bool task_assign(Context *ctx, Task *task, const char *name, GError **error);
bool task_check_assignee(Context *ctx, const char *name, const char *command, GError **error);
