/* What each check last found on each host. It is kept by the host's name, and so outlives every team. */
#pragma once

#include "broker/rules/context.h"

/* Of the task's check and host, in TABLE_CURSORS or TABLE_SEVERITIES. */
Key last_audit_key(Context *ctx, Table table, const Task *task);

/*
 * For any task that may just have ended or become stuck. A check's severity becomes its host's last, and the
 * one before goes into the task, once, so that a report computed later marks the same changes.
 */
void last_audit_note(Context *ctx, Task *task);
