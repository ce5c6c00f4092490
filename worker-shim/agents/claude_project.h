/* What Claude Code would find for the user's own checkout, and does not find from where a member runs. */
#pragma once

#include "worker-shim/agents/launch.h"

/* Gives the worker a copy of the project's memory. `folder` is where the agent sees it, or NULL for none. */
bool claude_copy_memory(const Launch *launch, const char **folder, GError **error);
/* The instructions in the folders above the user's checkout that are not above the worktree, or NULL. */
const char *claude_outer_instructions(const Launch *launch);
