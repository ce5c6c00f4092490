/* What the lead writes to a member that holds a task. The task does not end while any of it is unread. */
#pragma once

#include "broker/rules/core/records.h"

/* Call it when a message has entered an inbox, and when one has been read. */
void correction_note(Context *ctx, const Message *message);
bool correction_is_unread(Context *ctx, const Member *member);
/*
 * At the end of a turn that would settle the member's task: whether it takes another turn first. Messages
 * that it leaves unread turn after turn bounce, so that the task ends.
 */
bool correction_claims_turn(Context *ctx, Member *member);
/* The task as its holder is told it. An agent that remembers nothing needs the corrections each time. */
const Task *correction_apply(Context *ctx, const Task *task);
