/* Serving the tools to a lead. Nothing here prints a result. */
#pragma once

#include "lead/invocation.h"

/*
 * Returns the tool's result, or NULL. `arguments` may be NULL. Messages that are in the result are added to
 * `handed_over`, for inbox_mark_read once the caller has passed the result on.
 */
json_t *lead_tool_call(Invocation *lead, const char *name, const json_t *arguments, MessageList *handed_over,
                       GError **error);
