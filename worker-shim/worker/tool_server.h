/* The agent's tools, on the worker's private socket. The shim adds its key and claim, and runs the hooks. */
#pragma once

#include "worker-shim/worker/shim.h"

typedef struct ToolServer ToolServer;

ToolServer *tool_server_new(Shim *shim, GError **error);
void tool_server_free(ToolServer *server);
/* Call it when mail has arrived, or the scratchpad's folder has changed: some calls wait for those events. */
void tool_server_wake(ToolServer *server);
bool tool_server_has_clients(const ToolServer *server);
