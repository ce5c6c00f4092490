/*
 * Decides whether the agent may use a tool, after the agent has applied the user's own deny rules. Excluded
 * tools are refused, and so are edits that this worker may not make. The rest is allowed in a sandbox, and
 * otherwise put to the lead.
 */
#pragma once

#include "worker-shim/worker/shim.h"

/* The AgentListener calls this, with the shim as its data. */
void permission_on_asked(void *data, int64_t id, const ToolUse *use);
/* Drops the open questions. Call it at the end of a turn, when the agent no longer waits for answers. */
void permissions_drop(Shim *shim);
/* Tells the state machine how many requests for permission, and how many questions, the agent waits for. */
void report_waiting_for_lead(Shim *shim);
