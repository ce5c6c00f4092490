/*
 * Starts and stops the agent. It is started again after a change of its write access, after parking and after
 * a crash, and then resumes the conversation that is recorded in the worker's folder.
 */
#pragma once

#include "worker-shim/worker/shim.h"

void conversation_start_agent(Shim *shim);
/* INPUT_AGENT_GONE follows. */
void conversation_stop_agent(Shim *shim);
AgentProfile conversation_profile(const Shim *shim, bool may_write, char **environment);

/* Notes that the model has read its briefing, which makes the conversation worth resuming. */
void conversation_note_briefed(Shim *shim);
/* After a whole turn, tells the lead once if the agent has not reported what a budget counts. */
void conversation_check_budgets(Shim *shim);
/* The next agent starts afresh. */
void conversation_forget(Shim *shim);
void conversation_clear(Conversation *conversation);
