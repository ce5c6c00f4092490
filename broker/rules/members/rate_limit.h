/*
 * The rate limits that a team's members have met. A limit covers an account, which is one agent's login on
 * one host, or only some models of that account.
 */
#pragma once

#include "broker/rules/core/records.h"

/* The limit that delays the member's next turn, or NULL. If several do, a lasting limit is preferred. */
const RateLimit *rate_limit_for(Context *ctx, const Member *member);
/* Describes the limit and, if it is a lasting one, what the user can do about it. */
const char *rate_limit_describe(Context *ctx, const RateLimit *limit);

/* Call this when a limit has ended the calling worker's turn. */
void rate_limit_hit(Context *ctx, const TurnEnd *end);
/*
 * Call this when a model has answered the calling worker. After a `whole_turn`, the next wait starts short
 * again.
 */
void rate_limit_note_success(Context *ctx, bool whole_turn);
/* Call this when the account's timer fires. */
void rate_limits_expire(Context *ctx, int64_t account);
bool rate_limits_remain(Context *ctx);
/* Forgets all limits. The caller must then update the members, as with member_holds_update. */
void rate_limits_clear(Context *ctx);
