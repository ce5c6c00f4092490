/* Stops agents from answering each other for ever. The protocol calls such a loop an exchange. */
#pragma once

#include "broker/rules/core/records.h"

/* Counts a turn that was started only by messages from other members. */
void loop_guard_count_turn(Context *ctx, const Member *member);
/*
 * Whether the member has had as many such turns in a row as are allowed. The count restarts when a task
 * changes or the lead writes to the member.
 */
bool loop_guard_is_tripped(Context *ctx, int64_t recipient);
/*
 * Whether the message may enter the inbox. If not, the message has been held for the lead's decision, or has
 * bounced.
 */
bool loop_guard_admit(Context *ctx, const Member *recipient, Message *message);
/* Delivers the held messages, or bounces them if `refusal` is given. */
void loop_guard_release(Context *ctx, int64_t recipient, const char *refusal);
/* Carries out the lead's answer on whether the messages may go on. */
void loop_guard_decide(Context *ctx, int64_t recipient, bool approved);
