/* The one queue of questions to the lead. */
#pragma once

#include "broker/rules/context.h"

Approval *approval_get(Context *ctx, int64_t id);
/* Also tells the lead in its inbox. */
Approval *approval_open(Context *ctx, const Member *member, Approval draft);
int64_t approvals_count(Context *ctx, Question question);

/* These do nothing to what is not open. */
void approval_withdraw(Context *ctx, Approval *approval);
void approval_withdraw_for(Context *ctx, int64_t member, Question question);
void approvals_withdraw_all(Context *ctx);
