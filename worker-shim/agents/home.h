/*
 * The folder in which a sandboxed CLI keeps its state. It is the worker's own, with links to the user's
 * settings, which are read-only there, and with the user's login.
 */
#pragma once

#include "worker-shim/agents/agent.h"

typedef struct {
    const char *variable;     /* that moves the CLI's folder */
    const char *usual_value;  /* what that stands for when unset, below the user's home */
    const char *below;        /* the CLI's folder within that place, or NULL if it is the place itself */
    const char *login;        /* a file of the folder */
    const char *const *links; /* the entries that hold settings */
    /*
     * A settings file that the CLI must write. It is in the variable's place, else in the user's home. Its
     * `projects` are keyed by their main worktrees.
     */
    const char *copied;
} HomeLayout;

typedef struct AgentHome AgentHome;

/* The place that the variable names for the user. The caller frees it with g_free. */
char *agent_home_of_user(const HomeLayout *layout, const Confinement *confinement, char **environment);

/* The user's entries that the folder links to. */
TextList agent_home_settings(const HomeLayout *layout, const Confinement *confinement, char **environment,
                             Arena *arena);

/* Sets the variable in the g_malloc'd environment. NULL on failure. */
AgentHome *agent_home_new(const HomeLayout *layout, const AgentProfile *profile, char ***environment,
                          GError **error);
void agent_home_free(AgentHome *home);
