/*
 * Tasks whose blockers allow them wait in lanes, one for each set of demands on a member, best task first.
 * So neither finding a member's next task nor finding that none fits depends on how many tasks there are.
 */
#pragma once

#include "broker/rules/core/records.h"

enum {
    ANYONE = 0,
};

Lane lane_of(Context *ctx, const Task *task);
/* A member that is not placed yet fits whatever the lane's hosts are. */
bool lane_fits(Context *ctx, const Lane *lane, const Member *member);
/* Each row is a Lane. */
Scan lanes_of_assignee(Context *ctx, int64_t assignee);
Scan lanes_all(Context *ctx);

/* Both may be repeated. Joining returns why nobody can take the lane's tasks, if nobody can. */
const char *lane_join(Context *ctx, Task *task);
/* Call it before changing the task's assignee or priority. */
void lane_leave(Context *ctx, Task *task);
/* After a member has started and been fed: the other lanes that counted on it may need someone else. */
void lanes_offer_unserved(Context *ctx, const Member *member);
/* Decides anew which lanes are stuck, if the pending asks for that. */
void lanes_review(Context *ctx);
/* Has every task that waits in a lane, and has paths, evaluated anew. */
void lanes_reconsider_locking_tasks(Context *ctx);
