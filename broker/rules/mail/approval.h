/* The one queue of questions to the lead. */
#pragma once

#include "broker/rules/core/records.h"

/* Also tells the lead in its inbox. `member` is NULL for a question from the lead model, or a gate. */
Approval *approval_open(Context *ctx, const Member *member, Approval draft);
/* Keeps the queue and the log in step. What an answer sets off is left to the caller. */
void approval_set_state(Context *ctx, Approval *approval, ApprovalState state);
/* The last number of each key is an approval. */
Scan approvals_open(Context *ctx);
int64_t approvals_count(Context *ctx, Question question);

/* These do nothing to what is not open. */
void approval_withdraw(Context *ctx, Approval *approval);
void approval_withdraw_for(Context *ctx, int64_t member, Question question);
/* But not those for a merge into a branch, which need no live team. */
void approvals_withdraw_all(Context *ctx);

/* After a yes with `always`: allows the same use of a tool for the whole team, also where it was already
 * asked. */
void permission_allow_always(Context *ctx, const Approval *approval);
