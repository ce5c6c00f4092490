/* What each check last found on each host. It is kept by the host's name, and so outlives every team. */
#pragma once

#include "broker/rules/core/records.h"

/*
 * For any task that may just have ended or become stuck. A check's severity becomes its host's last, and the
 * one before goes into the task, once, so that a report computed later marks the same changes.
 */
void audit_note_result(Context *ctx, Task *task);

/* A cursor is what a check leaves for its next run on the same host, such as its place in a log. */
const char *audit_load_cursor(Context *ctx, const Task *task);
void audit_save_cursor(Context *ctx, const Task *task, const char *cursor);
