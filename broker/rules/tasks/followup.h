/*
 * A follow-up is a task made from its parent's template. Every task that waits for the parent also waits for
 * its follow-ups.
 */
#pragma once

#include "broker/rules/core/records.h"

/* `template` may be NULL. Its assignee is not checked. */
bool followup_check(const FollowUp *template, GError **error);
/* Adds a follow-up, which waits for its parent by an edge of this kind. */
bool followup_add(Context *ctx, const Task *parent, NewTask task, EdgeKind kind, GError **error);
/* Adds a follow-up if the task has ended with a problem, and its template is for problems. */
void followup_on_end(Context *ctx, const Task *task);
/* Adds a task after the parent, and makes the parent's waiters wait for it too. Returns NULL on failure. */
Task *followup_attach(Context *ctx, const Task *parent, NewTask task, EdgeKind kind, GError **error);
