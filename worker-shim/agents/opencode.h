/* OpenCode takes its permissions and providers from its settings, so it is asked for those before it starts.
 */
#pragma once

#include "worker-shim/agents/persistent.h"

/* Calls acp_launch when it has the answer. */
bool opencode_query_config(Agent *agent, Launch *launch, GError **error);
