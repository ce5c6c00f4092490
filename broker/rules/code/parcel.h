/* A parcel is the record of a bundle of commits. These rules decide which parcels each task starts from. */
#pragma once

#include "broker/rules/core/records.h"

void parcels_begin_claim(Context *ctx, Task *task, const Member *member);
/* Call this when a task ends, before its claim is released. */
void parcels_end_task(Context *ctx, Task *task, TaskStatus status);

/* Call this when a claim continues after its worker has offered its work. */
void parcels_withdraw_work(Context *ctx, Task *task);
