/* What agents spend, and the budgets of a team, a member and an approved plan. */
#pragma once

#include "broker/rules/core/records.h"

/* For the budget that the lead gives with an answer. */
bool budget_check_answer(Context *ctx, const Approval *approval, const char *budget, GError **error);

/* The open question about a spent budget that holds this member back, or NULL. */
const Approval *budget_question_for(Context *ctx, const Member *member);
/* After the lead's answer to such a question. */
void budget_decide(Context *ctx, const Approval *approval);
/* Takes back the question about a member or a task that has ended. */
void budget_withdraw(Context *ctx, BudgetScope scope, int64_t subject);
