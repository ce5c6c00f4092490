#include "worker-shim/agents/process.h"

#include <signal.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/text.h"
#include "worker-shim/sandbox/sandbox.h"

#define LONGEST_CHECK_INTERVAL (5 * SECOND)

enum {
    CHECKS_PER_PATIENCE = 4,
    ERROR_OUTPUT_BYTES = 2048,
    SIGNAL_STATUS_BASE = 128,
    /* The timers of an idle runtime stay below both of these rates. */
    WORKING_CPU_PERCENT = 2,
    WORKING_BYTES_PER_MS = 16,
};

bool agent_process_start(AgentProcess *process, Children *children, const Confinement *confinement,
                         Program program, const ChildWatcher *watcher, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    agent_process_clear(process);
    *process = (AgentProcess){.children = children,
                              .sandboxed = confinement->sandbox != SANDBOX_NONE,
                              .error_output = g_string_new(NULL)};
    if (!sandbox_wrap(confinement, &program, arena, error))
        return false;
    pid_t pid = children_start(children, &program, watcher, error);
    process->process = (Process){.pid = pid};
    if (pid > 0)
        process_read(pid, &process->process);
    return pid > 0;
}

void agent_process_clear(AgentProcess *process)
{
    if (process->error_output)
        g_string_free(g_steal_pointer(&process->error_output), TRUE);
}

void agent_process_add_stderr(AgentProcess *process, const char *bytes, size_t size)
{
    text_keep_tail(process->error_output, bytes, size, ERROR_OUTPUT_BYTES);
}

/* The agent's orphans become our children, so later children count as the agent's unless they are
 * independent. */
static bool belongs_to_agent(const Process *process, void *data)
{
    AgentProcess *agent = data;
    return process_is_our_child(process, &agent->process) &&
           (process->pid == agent->process.pid || !agent->children ||
            !children_is_independent(agent->children, process->pid));
}

void agent_process_terminate(AgentProcess *process)
{
    sandbox_terminate(belongs_to_agent, process);
}

void agent_process_kill(AgentProcess *process)
{
    if (process->children)
        children_end_free_keeper(process->children);
    process_trees_signal(SIGKILL, belongs_to_agent, process);
}

bool agent_process_has_worked(AgentProcess *process, int64_t interval)
{
    ProcessUsage before = process->usage;
    process->usage = process_trees_usage(belongs_to_agent, process);
    /* On a loaded machine, a busy process may get next to no CPU time. */
    return process->usage.is_awake ||
           (process->usage.cpu_ms - before.cpu_ms) * 100 >= WORKING_CPU_PERCENT * interval ||
           process->usage.bytes_read - before.bytes_read >= WORKING_BYTES_PER_MS * interval;
}

int64_t agent_process_check_interval(int64_t patience)
{
    return MIN(patience / CHECKS_PER_PATIENCE, LONGEST_CHECK_INTERVAL);
}

/*
 * A sandbox reports signal N as exit status 128 + N. Only the signals of a crash or a kill are translated
 * back.
 */
int agent_process_status(const AgentProcess *process, int raw_status)
{
    static const int FATAL_SIGNALS[] = {SIGKILL, SIGTERM, SIGSEGV, SIGABRT, SIGBUS, SIGILL, SIGFPE};
    for (size_t i = 0; process->sandboxed && WIFEXITED(raw_status) && i < G_N_ELEMENTS(FATAL_SIGNALS); i++)
        if (WEXITSTATUS(raw_status) == SIGNAL_STATUS_BASE + FATAL_SIGNALS[i])
            return W_EXITCODE(0, FATAL_SIGNALS[i]);
    return raw_status;
}

char *agent_process_stderr(const AgentProcess *process, bool with_advice)
{
    g_autofree char *stderr_text =
        g_utf8_make_valid(process->error_output->str, (gssize)process->error_output->len);
    const char *advice = with_advice ? sandbox_advice(stderr_text) : NULL;
    return g_strconcat(g_strstrip(stderr_text), advice ? "\n" : NULL, advice, NULL);
}
