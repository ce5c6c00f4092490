/*
 * Serves the tools over MCP, on a socket or on standard input and output. The agents' CLIs truncate a large
 * result and give up on a slow one. So a model gets a result in pages, or a note that the result is not
 * ready, and fetches the rest with the Continue tool, which this module provides.
 */
#pragma once

#include "client/tools/jsonrpc.h"
#include "client/tools/tools.h"

/* A worker's server has this name in its agent, and so replaces one of that name in the user's settings. */
#define MCP_SERVER_NAME "squadbus"
/* The field of a result that tells the model how to get the rest. */
#define MCP_CONTINUE_KEY "continue"

typedef struct Mcp Mcp;
typedef struct McpCall McpCall;

/* Each call must be given to mcp_answer, at once or later. */
typedef void (*ToolCalled)(void *data, McpCall *call, const char *name, const json_t *arguments);

Mcp *mcp_listen(const char *path, Caller caller, ToolCalled called, void *data, GError **error);

typedef struct {
    json_t *tools;            /* as `tools/list` gives them */
    const char *instructions; /* for the model; may be NULL */
} McpOffer;

/*
 * Takes over the offer's tools. `ended` is called when the input ends, and calls can still be answered
 * afterwards.
 */
Mcp *mcp_serve_stdio(const McpOffer *offer, ToolCalled called, void (*ended)(void *data), void *data);
void mcp_free(Mcp *mcp);

bool mcp_has_clients(const Mcp *mcp);
/* Whether the caller is still waiting for the answer. */
bool mcp_call_is_awaited(const McpCall *call);
/* Whether the caller is a program, which gets the whole result however long that takes. */
bool mcp_call_is_verbatim(const McpCall *call);
/* Adds to what a model is told if the call is slow. The text is not copied, and begins with a space. */
void mcp_call_advise(McpCall *call, const char *advice);

/* `sent` is called when the last page of a result has been sent, which may be never. */
typedef struct {
    void (*sent)(void *data, int64_t ticket);
    void *data;
    int64_t ticket;
} McpReceipt;

void mcp_call_track(McpCall *call, McpReceipt receipt);
/*
 * Answers the call with an error, or with a result, which it takes over. The call must not be used
 * afterwards.
 */
void mcp_answer(McpCall *call, json_t *result, const GError *error);
/*
 * Returns the first page of a result that reaches the model outside a tool call. The model fetches the rest
 * with Continue. `mcp` must come from mcp_serve_stdio.
 */
json_t *mcp_first_page(Mcp *mcp, const json_t *result, McpReceipt receipt);

/* Calls a tool as a program, which gets the whole result unchanged. Takes over `arguments`. */
void mcp_call_verbatim(Rpc *rpc, const char *name, json_t *arguments);
/* Returns the JSON inside a `tools/call` result. If the tool failed, `error` is set too. */
json_t *mcp_read_result(const json_t *result, GError **error);

/* Whether a worker's agent started this process. If so, it must not be given the lead's tools or mail. */
bool mcp_is_under_worker(void);
