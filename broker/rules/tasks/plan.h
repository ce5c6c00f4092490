/* Plan approval. A plan belongs to its task, so it outlives the claim under which it was made. */
#pragma once

#include "broker/rules/core/records.h"

/* What a claim of this member on this task would need first. */
Phase plan_phase(Context *ctx, const Member *member, const Task *task);
/* From the task's holder, in place of any earlier plan. */
Approval *plan_submit(Context *ctx, Task *task, const char *text);
/* After the lead's answer. */
void plan_decide(Context *ctx, const Approval *approval);
/* Takes back a plan that the lead has not answered. */
void plan_withdraw(Context *ctx, const Task *task);
