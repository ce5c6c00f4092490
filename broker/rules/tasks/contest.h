/*
 * In a contest, several tasks (the entries) do the same work, and a task that waits for them (the judge)
 * picks one.
 */
#pragma once

#include "broker/rules/core/records.h"

/* The ids of the judge's entries that completed with commits. */
IntList contest_candidates(Context *ctx, const Task *judge);
/* Whether the task may complete. A judge may once it has picked a candidate and given reasons. */
bool contest_check_pick(Context *ctx, const Task *task, GError **error);
/* Ends a ready judge's task if there is no choice to make. Returns whether it did. */
bool contest_settle_unopposed(Context *ctx, Task *task);
/*
 * Call this just before a task completes. For a judge, it marks the winner and cancels the entries that have
 * not completed.
 */
void contest_conclude(Context *ctx, const Task *task);
