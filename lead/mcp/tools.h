/* Serving the tools to a lead. Nothing here prints a result. */
#pragma once

#include "client/tools/tools.h"
#include "lead/core/lead.h"

/* All the lead's tools as MCP lists them, with every argument. */
json_t *lead_tools_describe(void);
/* The short list that a model gets; with `delegate`, only the tools that coordinate. */
json_t *lead_tools_offer(bool delegate);

/* Whether the named tool creates a team, to which later calls then refer. `name` may be NULL. */
bool lead_tool_makes_team(const char *name);

/* Decodes a call, and chooses the team if it names one. `arguments` may be NULL. */
bool lead_tool_read(Lead *lead, const char *name, const json_t *arguments, bool delegate, ToolCall *call,
                    GError **error);
/*
 * Returns the tool's result, or NULL. Messages in the result are added to `delivered`; the caller gives
 * them to lead_mark_read once it has passed the result on. If the broker says that only a person may allow
 * the request, an approval is opened, and the result has it as `approval`.
 */
json_t *lead_tool_serve(Lead *lead, ToolCall *call, MessageList *delivered, GError **error);
