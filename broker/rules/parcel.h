/* The records of a team's commits, and which of them each task starts from. */
#pragma once

#include "broker/rules/context.h"

Parcel *parcel_get(Context *ctx, int64_t id);
/* Whether the host may upload for the current team: it is its local host, or has had one of its worktrees. */
bool parcels_admit_host(Context *ctx, int64_t host);

void parcels_begin_claim(Context *ctx, Task *task, const Member *member);
/* Before its claim is released. */
void parcels_end_task(Context *ctx, Task *task, TaskStatus status);
/* The agent that made the latest of these, or with none the team's latest work. NULL if none can go on. */
Member *parcels_author(Context *ctx, IntList parcels);
