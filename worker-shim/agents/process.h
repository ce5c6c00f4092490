/* One process of an agent, in its sandbox, and what is known about how it ended. */
#pragma once

#include "base/process_tree.h"
#include "worker-shim/agents/agent.h"

/* An AgentProcess begins zeroed, and may be started again after each exit. */
typedef struct {
    Process process;
    Children *children;
    bool sandboxed;
    ProcessUsage usage;    /* at the last call of agent_process_has_worked */
    GString *error_output; /* the end of its standard error */
} AgentProcess;

bool agent_process_start(AgentProcess *process, Children *children, const Confinement *confinement,
                         Program program, const ChildWatcher *watcher, GError **error);
void agent_process_clear(AgentProcess *process);
void agent_process_add_stderr(AgentProcess *process, const char *bytes, size_t size);

/* These signal all descendants of the process, but not what earlier processes left running. */
void agent_process_terminate(AgentProcess *process);
void agent_process_kill(AgentProcess *process);

/*
 * Whether the process and its descendants have computed or read more than an idle program does, since the
 * last call, or are waiting to do so. `interval` is the time since that call.
 */
bool agent_process_has_worked(AgentProcess *process, int64_t interval);

/* How often to call that function, for an agent that may be idle for `patience`. */
int64_t agent_process_check_interval(int64_t patience);

/* The status as it would be without a sandbox. */
int agent_process_status(const AgentProcess *process, int raw_status);
/* Returns the end of the standard error, with advice if the sandbox has failed. The caller frees it. */
char *agent_process_stderr(const AgentProcess *process, bool with_advice);
