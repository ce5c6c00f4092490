/*
 * Three kinds of task wait for a person: a hard gate, a decision after a review that did not approve, and a
 * task that keeps failing.
 */
#pragma once

#include "broker/rules/core/records.h"

/*
 * Call this for a task whose blockers are met. Returns whether the task waits for a person's answer instead
 * of a worker, and asks the question if it is not open yet.
 */
bool question_ask_if_needed(Context *ctx, Task *task);
/* Requeues a task that has used all its tries, keeps its error, and asks the lead whether to try again. */
void question_ask_to_retry(Context *ctx, Task *task);
void question_withdraw(Context *ctx, Task *task);
void question_decide(Context *ctx, const Approval *approval);
