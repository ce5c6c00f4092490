/* The agents that this machine knows: the files of data/agents, and those that the user has added. */
#pragma once

#include "schemas/protocol.h"

/* Returns the agents sorted by rank, then by name. They are read once, and last as long as the process. */
AgentDescriptorList agents_all(void);
/* Returns a descriptor in which each list of texts holds the items of all agents, followed by a NULL. */
const AgentDescriptor *agents_combined(void);

/* NULL for `shell`, `command`, and a name that is not known. */
const AgentDescriptor *agent_find(const char *name);
/*
 * Returns the agent whose name is the path's file name, or NULL. The first word of the agent's command is not
 * compared, because that may be an interpreter.
 */
const AgentDescriptor *agent_find_by_program(const char *path);
/* Refuses a name that is not known, and an agent whose file is faulty. */
bool agent_check(const char *name, GError **error);
/*
 * Returns the program that must be on the PATH. NULL if the member's argv names the program, or the agent has
 * none.
 */
const char *agent_program(const char *name);
/* Returns "; install it", followed by the install command if the descriptor has one. */
const char *agent_install_advice(const AgentDescriptor *agent, Arena *arena);

/* The folder that holds the user's own login, as their environment has it. It may begin with `~`. */
const char *agent_state_folder(const AgentDescriptor *agent, Arena *arena);

/* Whether one of the globs matches the tool's name, in any case. */
bool tool_is_excluded(TextList globs, const char *tool);
/* The agent's own names for its competing tools, and for the excluded ones that it does not ask about. */
TextList agent_disabled_tools(const AgentDescriptor *agent, TextList excluded, Arena *arena);
bool agent_can_disable_tools(const AgentDescriptor *agent);
