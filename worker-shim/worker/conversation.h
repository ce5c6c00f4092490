/*
 * Starting and stopping the agent. A change of its write access, parking and a crash all end in a start,
 * which resumes the conversation that the worker's folder names.
 */
#pragma once

#include "worker-shim/worker/shim.h"

void conversation_start_agent(Shim *shim);
/* INPUT_AGENT_GONE follows. */
void conversation_stop_agent(Shim *shim);
AgentProfile conversation_profile(const Shim *shim, bool may_write, char **environment);

/* The model has read its briefing, so the conversation is worth resuming. */
void conversation_note_briefed(Shim *shim);
/* The next agent starts afresh. */
void conversation_forget(Shim *shim);
void conversation_clear(Conversation *conversation);
