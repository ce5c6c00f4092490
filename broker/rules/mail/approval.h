/* Approvals: the one queue of questions to the lead, including agents' requests to use a tool. */
#pragma once

#include "broker/rules/core/records.h"

/*
 * Opens the approval, and tells the lead in its inbox. `member` is NULL for a gate, or a question from a
 * model lead.
 */
Approval *approval_open(Context *ctx, const Member *member, Approval draft);
/*
 * Sets the state, and updates the list of open approvals and the event log. The caller carries out what the
 * answer decides.
 */
void approval_set_state(Context *ctx, Approval *approval, ApprovalState state);
/* The last number of each key is an open approval. */
Scan open_approvals_scan(Context *ctx);
int64_t approvals_count(Context *ctx, Question question);

/* These two ignore an approval that is not open. */
void approval_withdraw(Context *ctx, Approval *approval);
void approval_withdraw_for(Context *ctx, int64_t member, Question question);
/*
 * Withdraws all open approvals except requests to merge into a branch, which can be answered after the team
 * has ended.
 */
void approvals_withdraw_all(Context *ctx);

/*
 * Call this after a yes with `always`. It allows the same use of a tool for the whole team, and approves the
 * open requests for that use.
 */
void permission_allow_always(Context *ctx, const Approval *approval);
