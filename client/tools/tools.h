/*
 * Translates the agents' tools into requests to the broker. The shim and the lead send the requests
 * themselves.
 */
#pragma once

#include "schemas/codec/json.h"
#include "schemas/protocol.h"

typedef struct {
    Tool tool;
    void *arguments; /* of TOOLS[tool].arguments */
    Caller caller;
    int64_t fence; /* the claim under which a worker acts */

    /* tool_translate sets the remaining fields. */
    Op op;
    const void *request;
    HookEvent hook; /* the checks that must pass before the request is sent, if any */
} ToolCall;

/* Finds the tool, sees that `caller` may use it, and decodes its arguments. `arguments` may be NULL. */
bool tool_read(const char *name, const json_t *arguments, Caller caller, ToolCall *call, Arena *arena,
               GError **error);

/*
 * Whether the tool maps to one request. The caller must serve the others: ReadInbox, AskLead and the lead's
 * own tools.
 */
bool tool_is_request(Tool tool);
bool tool_translate(ToolCall *call, Arena *arena, GError **error);
/* The tool's result, from the request's reply. */
json_t *tool_format_result(const ToolCall *call, const void *reply);

/* A tool as MCP lists it: name, description, inputSchema and annotations. */
json_t *tool_describe(const ToolType *tool);
json_t *tools_describe(Caller caller);
