/*
 * The folder in which a sandboxed CLI keeps its state. Each worker has its own, which holds the user's login
 * and read-only links to the user's settings.
 */
#pragma once

#include "worker-shim/agents/agent.h"
#include "worker-shim/agents/login.h"

/* The name of the agent's folder within the worker's state folder. */
#define AGENT_FOLDER "agent"

typedef struct AgentHome AgentHome;

/* The folder in which the user's own CLI keeps its state. */
const char *agent_home_of_user(const AgentDescriptor *agent, const Confinement *confinement, Arena *arena);

/* The user's entries that the folder links to, and the other places that hold the agent's settings. */
TextList agent_home_settings(const AgentDescriptor *agent, const Confinement *confinement, Arena *arena);

/* Creates the folder, and sets the agent's variable for it in the g_malloc'd environment. Returns NULL on
 * failure. */
AgentHome *agent_home_new(const AgentDescriptor *agent, const AgentProfile *profile, char ***environment,
                          GError **error);
/* Returns NULL if the agent has no login file. */
Login *agent_home_login(const AgentHome *home);
void agent_home_free(AgentHome *home);
