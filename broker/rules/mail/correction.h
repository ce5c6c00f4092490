/*
 * A correction is a message from the lead to a member that holds a task. The task cannot end while one is
 * unread.
 */
#pragma once

#include "broker/rules/core/records.h"

/* Call these when a message has entered an inbox, and when its recipient has read it. */
void correction_on_sent(Context *ctx, const Message *message);
void correction_on_read(Context *ctx, int64_t recipient);
bool correction_is_unread(Context *ctx, const Member *member);
/*
 * Call this when a turn would end the member's task. Returns whether the member must take another turn first.
 * Corrections that stay unread for several turns bounce, so that the task can end.
 */
bool correction_forces_turn(Context *ctx, Member *member);
/*
 * Returns the task with its corrections added to the description, because an agent may remember nothing
 * between turns.
 */
const Task *task_with_corrections(Context *ctx, const Task *task);
