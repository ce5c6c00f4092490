/* Asks OpenCode for its settings before it starts, because our permissions and providers build on them. */
#pragma once

#include "worker-shim/agents/persistent.h"

/* Calls acp_launch once OpenCode has printed its settings. */
bool opencode_query_config(Agent *agent, Launch *launch, GError **error);
