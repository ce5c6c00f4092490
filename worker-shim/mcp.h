/* `worker-shim mcp`: joins standard input and output to the tools of the shim that it runs under. */
#pragma once

#include <glib.h>
#include <stdbool.h>

bool mcp_relay(GError **error);
