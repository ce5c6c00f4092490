/* A member's life: cold, started, parked, lost and ended. */
#pragma once

#include "broker/rules/core/records.h"

/* The last number of each key is a member. The member that has been on the roster longest comes first. */
Scan roster_scan(Context *ctx, Roster roster);

/* Call this after any change to a member. It derives the member's state and roster, and wakes its shim. */
void member_changed(Context *ctx, Member *member);
/* Moves the member to the right roster. Call this after a change to its mailbox. */
void member_update_roster(Context *ctx, Member *member);

/* Starts a cold or parked member. The host must have room. */
void member_start(Context *ctx, Member *member, Host *host);
void member_park(Context *ctx, Member *member);
/* Takes the member off its host and makes it cold, without counting a failure. */
void member_recall(Context *ctx, Member *member);
/*
 * If the member's host is draining or no longer selected for it, and the member has no work, makes it cold so
 * that it can start elsewhere.
 */
bool member_leave_if_drained(Context *ctx, Member *member);
/*
 * Call this when the member's shim is gone. The member stops if it was meant to, and otherwise backs off or
 * fails.
 */
void member_lose_shim(Context *ctx, Member *member, const char *reason);
/*
 * Like member_lose_shim, for a shim that may still be running. No later attempt uses the work that this shim
 * saves.
 */
void member_fence_out(Context *ctx, Member *member, const char *reason);
/*
 * Call this when the member's lease has run out. Returns true if the member keeps its claim all the same: see
 * task_outlasts_lease. The wait lasts for one time-out of the command, by which time the command has ended.
 */
bool member_outlasts_lease(Context *ctx, Member *member);
void member_end_back_off(Context *ctx, Member *member);
/* Ends a member that has no shim. `end` is LIFE_STOPPED or LIFE_FAILED. */
void member_finish(Context *ctx, Member *member, Lifecycle end, const char *reason);
/* Puts a new member, or one that has ended, in the cold state, from which it can be started. */
void member_revive(Context *ctx, Member *member);

/* Decides again, for every member, whether a spent budget or a rate limit keeps it from beginning a turn. */
void member_holds_update(Context *ctx);
