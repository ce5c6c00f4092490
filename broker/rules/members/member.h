/* A member's life: cold, started, parked, lost and ended. */
#pragma once

#include "broker/rules/core/records.h"

/* The last number of each key is a member, and those listed longest come first. */
Scan roster_scan(Context *ctx, Roster roster);

/* Call it after any change: it derives the state and the roster, and tells the shim. */
void member_changed(Context *ctx, Member *member);
/* After a change to its mailbox. */
void member_relist(Context *ctx, Member *member);

/* Of a cold or parked member, on a host that has room. */
void member_start(Context *ctx, Member *member, Host *host);
void member_park(Context *ctx, Member *member);
/* Takes back a start that its host never acted on. */
void member_recall(Context *ctx, Member *member);
/* Makes it cold, to be started elsewhere, if its host is draining and it has nothing in hand. */
bool member_leave_if_drained(Context *ctx, Member *member);
/* Its shim is gone. It stops if it was meant to, and otherwise backs off or fails. */
void member_lose_shim(Context *ctx, Member *member, const char *reason);
/* The same for a shim that may still run. Nobody goes on from what it saves. */
void member_fence_out(Context *ctx, Member *member, const char *reason);
void member_end_back_off(Context *ctx, Member *member);
/* Of a member that has no shim. `end` is LIFE_STOPPED or LIFE_FAILED. */
void member_finish(Context *ctx, Member *member, Lifecycle end, const char *reason);
/* Makes a new member, or one that has ended, cold. */
void member_revive(Context *ctx, Member *member);

/* Decides again, for every member, whether a spent budget or a rate limit keeps it from beginning a turn. */
void holds_review(Context *ctx);
