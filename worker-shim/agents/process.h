/* One process of an agent, in its sandbox, and what can be said of its end. */
#pragma once

#include "base/process_tree.h"
#include "worker-shim/agents/agent.h"

/* Begins zeroed, and may be started again after each exit. */
typedef struct {
    Process process;
    bool sandboxed;
    GString *complaint; /* the end of its standard error */
} AgentProcess;

bool agent_process_start(AgentProcess *process, Children *children, const Confinement *confinement,
                         Program program, const ChildWatcher *watcher, GError **error);
void agent_process_clear(AgentProcess *process);
void agent_process_add_stderr(AgentProcess *process, const char *bytes, size_t size);

/* These reach all that it started, and spare what earlier processes left running. */
void agent_process_terminate(AgentProcess *process);
void agent_process_kill(AgentProcess *process);

/* The status as it would be without a sandbox. */
int agent_process_status(const AgentProcess *process, int raw_status);
/* Its complaint as text, with advice if that is the sandbox's. The caller frees it with g_free. */
char *agent_process_stderr(const AgentProcess *process, bool with_advice);
