/* The Agent Client Protocol, version 1. */
#pragma once

#include "worker-shim/agents/persistent.h"

/* Starts the process of an agent that has none yet. */
bool acp_launch(Agent *agent, Launch *launch, GError **error);
