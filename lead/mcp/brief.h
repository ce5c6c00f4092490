/*
 * Shortens the tools' descriptions and results for a model lead, because every request to the model repeats
 * all of them. `lead call` shows them in full.
 */
#pragma once

#include "client/tools/tools.h"

/* A tool as MCP lists it. The arguments that are not listed are still accepted. */
json_t *brief_description(Tool tool);
/* Removes from a tool's result the fields that a lead does not act on, and returns the result. */
json_t *brief_result(const ToolCall *call, json_t *result);
