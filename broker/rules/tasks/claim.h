/* A member's hold on a task: how it begins, and each way in which it ends. */
#pragma once

#include "broker/rules/core/records.h"

enum {
    /* How often a claim may wait in vain for a message or an answer. */
    MAX_UNANSWERED_WAITS = 3,
};

void claim_begin(Context *ctx, Member *member, Task *task);
/* Claims the task for the calling worker, in the middle of its turn. */
bool claim_by_request(Context *ctx, Task *task, int64_t fence, GError **error);
/* The member needs no turn until a message arrives or `timeout` has passed. A timeout of 0 ends the wait. */
void claim_wait_for_message(Context *ctx, Member *member, int64_t timeout);
/* Call this when that wait has timed out. The member is told to go on without a message. */
void claim_end_message_wait(Context *ctx, Member *member);
/* Moves the claim to its next step, in which the holder takes another turn or, in PHASE_WAIT, waits. */
void claim_advance(Context *ctx, const Task *task, Phase phase);

/* Ends the claim, if the task has one. The caller then sets the task's status. */
void claim_release(Context *ctx, Task *task);
/*
 * Like claim_release, for a claim that its holder did not end. The holder's turn is stopped, and its later
 * writes are refused.
 */
void claim_revoke(Context *ctx, Task *task);

/* Copies the fields that `given` has into the task's result, and keeps the other fields. */
void task_merge_result(Task *task, const TaskResult *given);
void claim_complete(Context *ctx, Task *task);
/* Fails the task, or requeues it if it has retries left. */
void claim_fail(Context *ctx, Task *task);
/* As claim_fail, for a failure that the agent itself reports. A test's failure goes to the work's authors. */
void claim_report_failure(Context *ctx, Task *task);
/* Requeues a task that its worker did not finish, or fails it if that was its last attempt. */
void claim_lose(Context *ctx, Task *task, const char *why);
/*
 * Keeps the claim open, without using an attempt, so that the holder can act on the lead's message.
 * `turn_error` is the error that the turn ended with, or NULL.
 */
void claim_continue(Context *ctx, Task *task, const char *turn_error);
/* Counts a veto. Returns whether the member still holds the task. */
bool claim_veto(Context *ctx, Task *task, const char *feedback);
