/*
 * An agent's question to the lead. It is withdrawn after the team's `stall`, so that a run that nobody
 * watches goes on, and it can still be answered after that.
 */
#pragma once

#include "broker/rules/core/records.h"

/* Records the lead's answer, and passes it to the member that still needs it and to any that is reviewing. */
bool agent_question_answer(Context *ctx, Approval *question, const ApprovalDecide *request, GError **error);
/* Call this at the question's deadline. The member is told to go on without an answer. */
void agent_question_expire(Context *ctx, Approval *question);
/* The latest answered questions, oldest first, cut to fit in a prompt. */
ApprovalList agent_questions_answered(Context *ctx);
