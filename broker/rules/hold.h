/* Why a member may begin no turn for now: a spent budget, or a rate limit. */
#pragma once

#include "broker/rules/context.h"

/* Sets the member's `hold` and `waiting_for`, or has it fall back. Returns whether anything has changed. */
bool hold_derive(Context *ctx, Member *member);
/* After a change that may concern any member. */
void holds_review(Context *ctx);
