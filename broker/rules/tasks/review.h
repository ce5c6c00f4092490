/* What comes of a verdict: on a team's work, or on a plan. */
#pragma once

#include "broker/rules/core/records.h"

/* For a task that has completed. */
void review_conclude(Context *ctx, Task *task);
/* Bars what waits for a task that has completed, and fails the run. */
void review_object(Context *ctx, Task *task);
/* Adds the review of a follow-up. */
bool review_order(Context *ctx, const Task *work, const ReviewOrder *order, GError **error);
/* Has the team's judge, if it has one, decide on a plan. */
void review_plan(Context *ctx, const Approval *plan);
/* Adds a decision about an objection that nobody asked for, unless it has one. */
bool review_refer_objection(Context *ctx, const Task *task, GError **error);
/* A review, gate or decision that the task still waits for, directly or not. NULL if there is none. */
const Task *review_guard_of(Context *ctx, const Task *task);
