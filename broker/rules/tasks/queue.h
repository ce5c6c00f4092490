/*
 * A queue keeps a lane's tasks in order. A task that another claim's lock holds back is moved to a shelf for
 * its conflicting path, so that later searches need not skip it. The tasks on one shelf conflict with each
 * other, so only the best one comes back when the path is free.
 */
#pragma once

#include "broker/rules/core/records.h"

void queue_add(Context *ctx, const Lane *lane, Task *task);
void queue_remove(Context *ctx, const Lane *lane, Task *task);
/* The last number of each key is a task. */
Scan queue_scan(Context *ctx, const Lane *lane, bool only_with_paths);

/*
 * Counts, up to `limit`, the lane's tasks that no other member's lock holds back. `best` is set to the first
 * of them. If the slice fills up while tasks are shelved, the count is too low, and `pending.interrupted` is
 * set.
 */
int64_t lane_count_claimable(Context *ctx, const Lane *lane, int64_t member, int64_t limit, Queued *best);
/* Call this when a claim's lock on this glob has been released. */
void queues_unshelve(Context *ctx, const char *glob);
