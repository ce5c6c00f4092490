/* The agents that this machine knows: the files of data/agents, and those that the user has added. */
#pragma once

#include "schemas/protocol.h"

/* By rank, then by name. They are read once, and last as long as the process. */
AgentDescriptorList agents_all(void);
/* Each of its lists of texts holds the items of all agents, and has a NULL after them. */
const AgentDescriptor *agents_together(void);

/* NULL for `shell`, `command`, and a name that is not known. */
const AgentDescriptor *agent_find(const char *name);
/* The one that is named as this program's file is, or NULL. Its command may begin with any interpreter. */
const AgentDescriptor *agent_find_by_program(const char *path);
/* Refuses a name that is not known, and an agent whose file is faulty. */
bool agent_check(const char *name, GError **error);
/* What must be on the PATH; NULL if the member's argv names the program, or there is none. */
const char *agent_program(const char *name);
/* "; install it", with the command if that is known. */
const char *agent_install_advice(const AgentDescriptor *agent, Arena *arena);

/* The folder that holds the user's own login, as their environment has it. It may begin with `~`. */
const char *agent_state_folder(const AgentDescriptor *agent, Arena *arena);

/* Whether one of the globs matches the tool's name, in any case. */
bool tool_is_excluded(TextList globs, const char *tool);
/* The agent's own names for its competing tools, and for the excluded ones that it does not ask about. */
TextList agent_disabled_tools(const AgentDescriptor *agent, TextList excluded, Arena *arena);
bool agent_can_disable_tools(const AgentDescriptor *agent);
