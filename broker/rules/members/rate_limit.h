/*
 * The rate limits that a team's members have met. One covers an account, which is one agent's login on one
 * host, or some of that account's models.
 */
#pragma once

#include "broker/rules/core/records.h"

/* The limit that holds up the member's next turn, if any. Of two, it is one that lasts. */
const RateLimit *rate_limit_for(Context *ctx, const Member *member);
/* What it is, and what can be done about one that lasts. */
const char *rate_limit_describe(Context *ctx, const RateLimit *limit);

/* A limit has ended the caller's turn. */
void rate_limit_meet(Context *ctx, const TurnEnd *end);
/* A model has answered the caller. After a whole turn, the next wait is also a short one again. */
void rate_limit_pass(Context *ctx, bool whole_turn);
/* The timer of this account has fired. */
void rate_limits_expire(Context *ctx, int64_t account);
bool rate_limits_remain(Context *ctx);
/* Leaves the members to the caller. */
void rate_limits_clear(Context *ctx);
