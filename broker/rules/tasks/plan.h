/* Plan approval. A plan belongs to its task, so it outlives the claim under which it was made. */
#pragma once

#include "broker/rules/core/records.h"

/* The phase in which this member's claim on the task would begin. */
Phase plan_phase(Context *ctx, const Member *member, const Task *task);
/* Submits a plan from the task's holder, in place of any earlier plan. */
Approval *plan_submit(Context *ctx, Task *task, const char *text);
/* Carries out the lead's answer to a plan. */
void plan_decide(Context *ctx, const Approval *approval);
/* Takes back a plan that the lead has not answered. */
void plan_withdraw(Context *ctx, const Task *task);
