/* The tools, served as MCP on a socket. */
#pragma once

#include "client/tools/tools.h"

typedef struct Mcp Mcp;
typedef struct McpCall McpCall;

/* Each call must be given to mcp_answer, at once or later. */
typedef void (*ToolCalled)(void *data, McpCall *call, const char *name, const json_t *arguments);

Mcp *mcp_listen(const char *path, Caller caller, ToolCalled called, void *data, GError **error);
void mcp_free(Mcp *mcp);

/* Whether anyone is still there to hear the answer. */
bool mcp_call_is_awaited(const McpCall *call);
/* With a result, which it takes over, or an error. It frees the call. */
void mcp_answer(McpCall *call, json_t *result, const GError *error);

/* For a client: the JSON that a `tools/call` result holds. An error in it is also put in `error`. */
json_t *mcp_read_result(const json_t *result, GError **error);
