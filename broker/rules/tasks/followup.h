/* Follow-ups: tasks stamped from their parent's template, which whatever waits for the parent waits for too.
 */
#pragma once

#include "broker/rules/core/records.h"

/* `template` may be NULL. */
bool followup_check(Context *ctx, const FollowUp *template, GError **error);
/* It waits for its parent by an edge of this kind. */
bool followup_add(Context *ctx, const Task *parent, NewTask task, EdgeKind kind, GError **error);
/* Adds one if the task's template is for problems, and it has ended with one. */
void followup_on_end(Context *ctx, const Task *task);
/* Adds a task after the parent, which all that waits for the parent waits for too. NULL on failure. */
Task *followup_attach(Context *ctx, const Task *parent, NewTask task, EdgeKind kind, GError **error);
