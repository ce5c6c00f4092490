/* The records of a team's commits, and which of them each task starts from. */
#pragma once

#include "broker/rules/core/records.h"

void parcels_begin_claim(Context *ctx, Task *task, const Member *member);
/* Before its claim is released. */
void parcels_end_task(Context *ctx, Task *task, TaskStatus status);
/* The agent that made the latest of these, or with none the team's latest work. NULL if none can go on. */
Member *parcels_author(Context *ctx, IntList parcels);

/* For a claim that goes on after its worker had offered its work. */
void parcels_withdraw_work(Context *ctx, Task *task);
