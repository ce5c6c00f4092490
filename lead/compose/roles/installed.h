/* Which agents this machine has, and how to get the others. */
#pragma once

#include "schemas/protocol.h"

/* Of the agents on the PATH, the one with the lowest rank, or NULL. */
const char *agent_first_installed(void);
/*
 * Refuses a member that has no agent, or that would run on this machine with an agent that is not installed.
 */
bool agent_require(const MemberSpec *member, GError **error);
