/* Why a member may begin no turn for now: a spent budget, or a rate limit that its agent's members share. */
#pragma once

#include "broker/rules/context.h"

/* Sets the member's `hold` and `waiting_for`. Returns whether they have changed. */
bool hold_derive(Context *ctx, Member *member);
/* After a change that may concern any member. */
void holds_review(Context *ctx);

/* `retry_after` is the wait that the agent was told of, or 0. */
void back_off_begin(Context *ctx, const char *agent, const char *cause, int64_t retry_after);
void back_off_end(Context *ctx, int64_t id);
/* A turn has gone through, so the next wait is a short one again. */
void back_off_forgive(Context *ctx, const char *agent);
bool back_offs_remain(Context *ctx);
/* For a team that ends. */
void back_offs_clear(Context *ctx);
