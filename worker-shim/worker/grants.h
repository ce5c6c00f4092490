/* The files and secret variables that a worker's sandboxes get. The lists last as long as its assignment. */
#pragma once

#include "worker-shim/worker/shim.h"

/* What the user has granted its team or member, and the vars that they gave the team or task. */
void grants_confine(const Shim *shim, Confinement *confinement);
/* What its agent needs besides, for its provider and MCP servers. */
void grants_confine_agent(const Shim *shim, AgentProfile *profile);
/* On a joined host, clears what the lead wrote and would otherwise count as the settings of its user. */
void grants_drop_leads_claims(const Shim *shim, MemberSpec *member, Confinement *confinement);
