/* Which agents this machine has, and how to get the others. */
#pragma once

#include "schemas/protocol.h"

/* The one with the lowest rank that is on the PATH, or NULL. */
const char *agent_first_installed(void);
/* Refuses a member that has no agent, or that would run here with one that is missing. */
bool agent_require(const MemberSpec *member, GError **error);
