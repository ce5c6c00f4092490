/*
 * These rules remember what each check last found on each host, and decide which findings raise an alert.
 * Each schedule has its own memory, which is stored under the host's name, so it outlives the team.
 */
#pragma once

#include "broker/rules/core/walk.h"

/*
 * Call this when any task may have ended or become stuck. For a check, it compares the finding with the
 * previous one and notes the verdict in the task, so that a report made later shows the same.
 */
void audit_note_result(Context *ctx, Task *task);

/* A cursor is what a check leaves for its next run on the same host, such as its place in a log. */
const char *audit_load_cursor(Context *ctx, const Task *task);
WalkAction audit_visit_to_acknowledge;
