/* Tells two members and the lead when tasks that run side by side change the same lines. */
#pragma once

#include "broker/rules/core/records.h"

/* If another member is writing in a worktree too, asks the shims of both to report what they change. */
void overlap_begin_claim(Context *ctx, Task *task, const Member *member);
/* Call this when a task ends, before its claim is released. */
void overlap_end_task(Context *ctx, const Task *task);
