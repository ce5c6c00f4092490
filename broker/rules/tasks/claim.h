/* A member's hold on a task: how it begins, and each way in which it ends. */
#pragma once

#include "broker/rules/core/records.h"

void claim_begin(Context *ctx, Member *member, Task *task);
/* For the caller, in the middle of a turn. */
bool claim_by_request(Context *ctx, Task *task, int64_t fence, GError **error);
/* Its holder needs no turn until a message comes, or this long has passed. 0 ends that. */
void claim_wait_for_message(Context *ctx, Member *member, int64_t timeout);
void claim_end_message_wait(Context *ctx, Member *member);
/* Has its holder take another turn, or wait. */
void claim_advance(Context *ctx, const Task *task, Phase phase);

/* These two do nothing if nobody holds the task, and leave its status to the caller. */
void claim_release(Context *ctx, Task *task);
/* The holder did not end it itself, so its turn is ended and what it still sends is fenced. */
void claim_revoke(Context *ctx, Task *task);

/* Takes over what `given` has, and keeps the rest. */
void task_merge_result(Task *task, const TaskResult *given);
void claim_complete(Context *ctx, Task *task);
/* Final, unless the task has retries left. */
void claim_fail(Context *ctx, Task *task);
/* Uses an attempt. */
void claim_lose(Context *ctx, Task *task, const char *why);
/* The task stays open for the lead's message, at no cost. `trouble`, if any, is what else stood in its way.
 */
void claim_continue(Context *ctx, Task *task, const char *trouble);
/* Counts a veto. Returns whether the claim still stands. */
bool claim_veto(Context *ctx, Task *task, const char *feedback);
