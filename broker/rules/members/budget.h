/* These rules count what agents spend, and enforce the budgets of a team, a member and an approved plan. */
#pragma once

#include "broker/rules/core/records.h"

/* Checks the budget that the lead gives with its answer to an approval. */
bool budget_check_answer(Context *ctx, const Approval *approval, const char *budget, GError **error);

/* The open question about a spent budget that holds this member back, or NULL. */
const Approval *budget_question_for(Context *ctx, const Member *member);
/*
 * Carries out the lead's answer to that question. If the team's budget was refused, the caller stops the
 * team.
 */
void budget_decide(Context *ctx, const Approval *approval);
/* Withdraws the question about the budget of a member or task that has ended. */
void budget_withdraw(Context *ctx, BudgetScope scope, int64_t subject);
/* The key of the Allowance that all teams of a backlog share. */
Key budget_common_key(int64_t backlog);
