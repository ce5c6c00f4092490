/*
 * Locks that a member took outside any task, and keeps while it is idle. Nothing would ever end them, so the
 * tasks that they hold back are stuck. A team that stops by itself frees them instead: see stop.c.
 */
#pragma once

#include "broker/rules/context.h"

/* Call it when the member's roster, or its locks, have changed. */
void hoard_suspect(Context *ctx, const Member *member);
/* Once the scheduler has had its turn. Returns whether that left tasks to evaluate. */
bool hoards_review(Context *ctx);
/* Why the task is stuck behind such a lock, or NULL. */
const char *hoard_blame(Context *ctx, const Task *task);
