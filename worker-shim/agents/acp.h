/* The adapter for agents that speak version 1 of the Agent Client Protocol. */
#pragma once

#include "worker-shim/agents/persistent.h"

/* Starts the process of an agent that has none yet. */
bool acp_launch(Agent *agent, Launch *launch, GError **error);
