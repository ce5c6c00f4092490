/* The guard against agents that answer each other for ever. */
#pragma once

#include "broker/rules/core/records.h"

/* A turn begins that only peers' messages started. */
void loop_guard_count_turn(Context *ctx, const Member *member);
/* Whether it has had all such turns that it may since a task changed, or the lead wrote to it. */
bool loop_guard_is_tripped(Context *ctx, int64_t recipient);
/* Whether the message may go into the inbox. If not, it is now held for the lead, or has bounced. */
bool loop_guard_admit(Context *ctx, const Member *recipient, Message *message);
/* Delivers what is held or, given a reason, bounces it. */
void loop_guard_release(Context *ctx, int64_t recipient, const char *refusal);
void loop_guard_decide(Context *ctx, int64_t recipient, bool go_on);
