/*
 * The order of a lane's tasks. One that another claim's lock holds back is shelved under its own conflicting
 * path, so that no later search steps over it. Those on one shelf exclude each other, so only the best of
 * them comes back when the path is free.
 */
#pragma once

#include "broker/rules/core/records.h"

void queue_add(Context *ctx, const Lane *lane, Task *task);
void queue_remove(Context *ctx, const Lane *lane, Task *task);
/* The last number of each key is a task. */
Scan queue_scan(Context *ctx, const Lane *lane, bool only_with_paths);

/* Counts, up to `most`, the tasks that no lock but the member's holds back. `best` gets the first. */
int64_t lane_claimable(Context *ctx, const Lane *lane, int64_t member, int64_t most, Queued *best);
/* Call it when a claim's lock on this glob has ended. */
void queues_unshelve(Context *ctx, const char *glob);
