/*
 * Decides when a member's agent compacts its conversation, or hands over to a fresh agent (a relay). The shim
 * does the rest.
 */
#pragma once

#include "broker/rules/core/records.h"

/* These two are called only in a session. */
void conversation_on_claim(Context *ctx, Member *member);
void conversation_on_task_end(Context *ctx, Member *member);

/* These leave member_changed to the caller. */
void conversation_on_usage(Context *ctx, Member *member, const UsageReport *usage);
void conversation_on_turn_end(Context *ctx, Member *member, const TurnEnd *end);
void conversation_on_shim_lost(Context *ctx, Member *member, bool meant_to);
