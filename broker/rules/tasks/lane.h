/*
 * Ready tasks wait in lanes, with one lane for each set of demands on a member, and the best task first. So
 * the cost of finding a member's next task, or finding that there is none, does not depend on the number of
 * tasks.
 */
#pragma once

#include "broker/rules/core/walk.h"

enum {
    /* This is the assignee of a lane whose tasks are assigned to no member. */
    ANYONE = 0,
};

Lane lane_of(Context *ctx, const Task *task);
/*
 * Whether the member may take the lane's tasks. The lane's hosts are ignored for a member that has no host
 * yet.
 */
bool lane_fits(Context *ctx, const Lane *lane, const Member *member);
/* Each row is a Lane. */
Scan lanes_of_assignee(Context *ctx, int64_t assignee);
Scan lanes_all(Context *ctx);

/* Puts the task in its lane, unless it is there. Returns why no member can take the lane's tasks, or NULL. */
const char *lane_join(Context *ctx, Task *task);
/*
 * Takes the task out of its lane, if it is there. Call this before changing the task's assignee or priority.
 */
void lane_leave(Context *ctx, Task *task);
/*
 * Call this when a member has started and been given a task. The other lanes that counted on this member may
 * now need another member.
 */
void lanes_offer_unserved(Context *ctx, const Member *member);
/* Decides again which lanes are stuck, if `pending.review_lanes` is set. */
void lanes_review(Context *ctx);
WalkAction lane_visit_to_review;
/* Marks every task that waits in a lane and has paths to lock, so that it is evaluated again. */
void lanes_reconsider_locking_tasks(Context *ctx);
WalkAction lane_visit_for_locks;
