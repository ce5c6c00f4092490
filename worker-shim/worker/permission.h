/*
 * Whether the agent may use a tool. The user's own deny rules have been applied by then. What is excluded,
 * and an edit that is not this worker's to make, is refused; the rest is allowed in a sandbox, or else put to
 * the lead.
 */
#pragma once

#include "worker-shim/worker/shim.h"

/* For the AgentListener, whose data is the shim. */
void permission_on_asked(void *data, int64_t id, const ToolUse *use);
/* At the end of a turn, when the agent no longer waits for any answer. */
void permissions_drop(Shim *shim);
