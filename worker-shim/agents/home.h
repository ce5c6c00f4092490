/*
 * The folder in which a sandboxed CLI keeps its state. It is the worker's own, with links to the user's
 * settings, which are read-only there, and with the user's login.
 */
#pragma once

#include "worker-shim/agents/agent.h"
#include "worker-shim/agents/login.h"

/* In the worker's state folder. */
#define AGENT_FOLDER "agent"

typedef struct AgentHome AgentHome;

/* The user's own folder. */
const char *agent_home_of_user(const AgentDescriptor *agent, const Confinement *confinement, Arena *arena);

/* The user's entries that the folder links to, and the other places that hold the agent's settings. */
TextList agent_home_settings(const AgentDescriptor *agent, const Confinement *confinement, Arena *arena);

/* Sets the variable in the g_malloc'd environment. NULL on failure. */
AgentHome *agent_home_new(const AgentDescriptor *agent, const AgentProfile *profile, char ***environment,
                          GError **error);
/* NULL if the agent has no login file. */
Login *agent_home_login(const AgentHome *home);
void agent_home_free(AgentHome *home);
