/* The guard against agents that answer each other for ever. */
#pragma once

#include "broker/rules/context.h"

/* A turn begins that only peers' messages started. */
void exchange_count_turn(Context *ctx, const Member *member);
/* Whether it has had all such turns that it may since a task changed, or the lead wrote to it. */
bool exchange_is_spent(Context *ctx, int64_t recipient);
/* Whether the message may go into the inbox. If not, it is now held for the lead, or has bounced. */
bool exchange_admit(Context *ctx, const Member *recipient, Message *message);
/* Delivers what is held or, given a reason, bounces it. */
void exchange_release(Context *ctx, int64_t recipient, const char *refusal);
void exchange_decide(Context *ctx, int64_t recipient, bool go_on);
