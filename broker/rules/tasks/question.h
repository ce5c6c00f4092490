/* Tasks that wait for a person: a hard gate, a review that did not approve, and one that keeps failing. */
#pragma once

#include "broker/rules/core/records.h"

/* For a task that its blockers allow. Returns whether it waits for an answer, and not for a worker. */
bool question_holds(Context *ctx, Task *task);
/* Gives back a task that has used its tries, with its error, and asks whether to go on. */
void question_ask_to_retry(Context *ctx, Task *task);
void question_withdraw(Context *ctx, Task *task);
void question_decide(Context *ctx, const Approval *approval);
