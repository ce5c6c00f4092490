/* These rules act on a verdict, which is about a team's work or about a plan. */
#pragma once

#include "broker/rules/core/records.h"

/* Acts on the verdict of a task that has completed. */
void review_conclude(Context *ctx, Task *task);
/* Marks a completed task as an objection, which blocks the tasks that wait for it and fails the run. */
void review_mark_objection(Context *ctx, Task *task);
/*
 * Adds another round for each review that has halted the run. If the lead has given the run new work, that
 * also answers any open decision about a review, with another round.
 */
void reviews_go_on(Context *ctx, bool has_new_work);
/* Adds the next round of a review or test, as a follow-up of `parent`. Returns NULL on failure. */
Task *round_repeat(Context *ctx, const Task *earlier, const Task *parent);
/* Adds the review of a follow-up. */
bool review_add_for_work(Context *ctx, const Task *work, const ReviewOrder *order, GError **error);
/* If the team has a judge, adds a task in which the judge decides on the plan. */
void review_add_for_plan(Context *ctx, const Approval *plan);
/*
 * Adds a task in which the lead decides about an objection from a task that was not a review, unless there
 * already is one.
 */
bool review_refer_objection(Context *ctx, const Task *task, GError **error);
/* Returns a review, gate or decision that the task still waits for, directly or indirectly, or NULL. */
const Task *review_guard_of(Context *ctx, const Task *task);
