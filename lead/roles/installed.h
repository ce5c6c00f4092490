/* Which agents this machine has, and how to get the others. */
#pragma once

#include "schemas/protocol.h"

/* Of claude, codex, gemini and opencode, the first that is on the PATH; else AGENT_UNSET. */
AgentKind agent_first_installed(void);
/* Refuses a member that has no agent, or that would run here with one of those four that is missing. */
bool agent_require(const MemberSpec *member, GError **error);
