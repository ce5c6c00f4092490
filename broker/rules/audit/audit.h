/*
 * These rules remember what each check of an audit last found on each host. A finding is stored under the
 * host's name, so it outlives the team.
 */
#pragma once

#include "broker/rules/core/records.h"

/*
 * Call this when any task may have ended or become stuck. For a check, it stores the severity as the host's
 * latest. It also copies the previous severity into the task, once, so that a report made later shows the
 * same changes.
 */
void audit_note_result(Context *ctx, Task *task);

/* A cursor is what a check leaves for its next run on the same host, such as its place in a log. */
const char *audit_load_cursor(Context *ctx, const Task *task);
void audit_save_cursor(Context *ctx, const Task *task, const char *cursor);
