/* The tools, served as MCP on a socket or on standard input and output. */
#pragma once

#include "client/tools/jsonrpc.h"
#include "client/tools/tools.h"

/* A worker's server has this name in its agent, and so replaces one of that name in the user's settings. */
#define MCP_SERVER_NAME "squadbus"

typedef struct Mcp Mcp;
typedef struct McpCall McpCall;

/* Each call must be given to mcp_answer, at once or later. */
typedef void (*ToolCalled)(void *data, McpCall *call, const char *name, const json_t *arguments);

Mcp *mcp_listen(const char *path, Caller caller, ToolCalled called, void *data, GError **error);

typedef struct {
    json_t *tools;            /* as `tools/list` gives them */
    const char *instructions; /* for the model; may be NULL */
} McpOffer;

/* Takes over the offer's tools. `ended` is called at the end of the input, and calls can be answered after
 * it. */
Mcp *mcp_serve_standard(const McpOffer *offer, ToolCalled called, void (*ended)(void *data), void *data);
void mcp_free(Mcp *mcp);

/* Whether anyone is still there to hear the answer. */
bool mcp_call_is_awaited(const McpCall *call);
/* With a result, which it takes over, or an error. It frees the call. */
void mcp_answer(McpCall *call, json_t *result, const GError *error);

/* For a client that is no model: asks for the result as it is. Takes over `arguments`. */
void mcp_call_verbatim(Rpc *rpc, const char *name, json_t *arguments);
/* For a client: the JSON that a `tools/call` result holds. An error in it is also put in `error`. */
json_t *mcp_read_result(const json_t *result, GError **error);

/* Whether a worker's agent started this process. If so, it must not be given the lead's tools or mail. */
bool mcp_is_under_worker(void);
