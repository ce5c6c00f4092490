/* What comes of a verdict: on a team's work, or on a plan. */
#pragma once

#include "broker/rules/context.h"

/* For a task that has completed. */
void review_conclude(Context *ctx, Task *task);
/* Adds the review of a follow-up. */
bool review_order(Context *ctx, const Task *work, const ReviewOrder *order, GError **error);
/* Has the team's judge, if it has one, decide on a plan. */
void review_plan(Context *ctx, const Approval *plan);
