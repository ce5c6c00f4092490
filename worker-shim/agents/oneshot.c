#include "worker-shim/agents/oneshot.h"

#include <signal.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/text.h"
#include "worker-shim/sandbox/sandbox.h"

#define INTERRUPT_PATIENCE (2 * SECOND)
#define FIND_PROGRAM                                                                                         \
    "case $1 in */*) test -f \"$1\" && test -x \"$1\" ;; *) command -v -- \"$1\" >/dev/null ;; esac || "     \
    "{ printf '%s: not found, or not executable\\n' \"$1\" >&2; exit 127; }"

enum {
    COMPLAINT_BYTES = 2048,
    SIGNAL_STATUS_BASE = 128,
};

struct Agent {
    Children *children;
    AgentListener listener;
    bool is_shell, sandboxed;
    bool probing, interrupted;
    Process process;
    GString *complaint; /* the end of standard error */
    guint timer;
};

static void on_output(void *data, ChildStream stream, const char *bytes, size_t size)
{
    Agent *agent = data;
    if (stream == STREAM_ERRORS) {
        g_string_append_len(agent->complaint, bytes, (gssize)size);
        if (agent->complaint->len > COMPLAINT_BYTES)
            g_string_erase(agent->complaint, 0, (gssize)(agent->complaint->len - COMPLAINT_BYTES));
    }
    if (!agent->probing)
        agent->listener.output(agent->listener.data, bytes, size, stream == STREAM_OUTPUT);
}

/* A sandbox shows a death by signal as a shell does. Only the signals of a crash or a kill are taken so. */
static int true_status(const Agent *agent, int status)
{
    static const int FATAL[] = {SIGKILL, SIGTERM, SIGSEGV, SIGABRT, SIGBUS, SIGILL, SIGFPE};
    for (size_t i = 0; agent->sandboxed && WIFEXITED(status) && i < G_N_ELEMENTS(FATAL); i++)
        if (WEXITSTATUS(status) == SIGNAL_STATUS_BASE + FATAL[i])
            return W_EXITCODE(0, FATAL[i]);
    return status;
}

static void finish_probe(Agent *agent, int status, const char *said, const char *end)
{
    const char *advice = sandbox_advice(said);
    g_autofree char *why = g_strconcat(*said ? said : end, advice ? "\n" : NULL, advice, NULL);
    agent->probing = false;
    if (status == 0)
        agent->listener.ready(agent->listener.data);
    else
        agent->listener.exited(agent->listener.data, why);
}

static void on_exited(void *data, int raw_status)
{
    Agent *agent = data;
    g_clear_handle_id(&agent->timer, g_source_remove);
    if (agent->interrupted)
        process_trees_signal(SIGKILL, process_is_our_child, &agent->process);
    int status = true_status(agent, raw_status);
    g_autofree char *fate = exit_describe(status);
    g_autofree char *said = g_utf8_make_valid(agent->complaint->str, (gssize)agent->complaint->len);
    g_strstrip(said);
    g_autofree char *end =
        g_strconcat(agent->is_shell ? "the command " : "the agent ", fate, *said ? ": " : "", said, NULL);
    if (agent->probing)
        finish_probe(agent, status, said, end);
    else if (WIFSIGNALED(status) && !agent->is_shell && !agent->interrupted)
        agent->listener.exited(agent->listener.data, end);
    else
        agent->listener.turn_ended(agent->listener.data, &(TurnReport){status, end});
}

static bool run(Agent *agent, const AgentProfile *profile, Program program, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    program.environment = profile->environment;
    ChildWatcher watcher = {on_output, on_exited, agent, .merge_streams = agent->is_shell && !agent->probing};
    g_string_truncate(agent->complaint, 0);
    agent->interrupted = false;
    if (!sandbox_wrap(&profile->confinement, &program, arena, error))
        return false;
    pid_t pid = children_start(agent->children, &program, &watcher, error);
    agent->process = (Process){.pid = pid};
    if (pid > 0)
        process_read(pid, &agent->process);
    return pid > 0;
}

static void stop(Agent *agent)
{
    g_clear_handle_id(&agent->timer, g_source_remove);
    g_string_free(agent->complaint, TRUE);
    g_free(agent);
}

/* It is ready once the sandbox has been seen to work, and the program has been found in it. */
static Agent *start(Children *children, const AgentProfile *profile, const AgentListener *listener,
                    GError **error)
{
    Agent *agent = g_new(Agent, 1);
    *agent = (Agent){
        .children = children,
        .listener = *listener,
        .is_shell = profile->spec->agent == AGENT_SHELL,
        .sandboxed = profile->confinement.sandbox != SANDBOX_NONE,
        .probing = true,
        .complaint = g_string_new(NULL),
    };
    const char *program = agent->is_shell ? "/bin/sh" : profile->spec->argv.items[0];
    const char *argv[] = {"/bin/sh", "-c", FIND_PROGRAM, "sh", program, NULL};
    if (run(agent, profile, (Program){.argv = argv}, error))
        return agent;
    stop(agent);
    return NULL;
}

static bool prompt(Agent *agent, const AgentProfile *profile, const char *text, GError **error)
{
    if (agent->is_shell)
        return run(agent, profile, (Program){.argv = (const char *[]){"/bin/sh", "-c", "--", text, NULL}},
                   error);
    TextList words = profile->spec->argv;
    g_autofree const char **argv = g_new0(const char *, words.len + 1);
    for (size_t i = 0; i < words.len; i++)
        argv[i] = words.items[i];
    return run(agent, profile, (Program){.argv = argv, .input = text}, error);
}

static gboolean on_patience_over(void *data)
{
    Agent *agent = data;
    agent->timer = 0;
    process_trees_signal(SIGKILL, process_is_our_child, &agent->process);
    return G_SOURCE_REMOVE;
}

/* What earlier turns left running is spared. */
static void interrupt(Agent *agent)
{
    agent->interrupted = true;
    sandbox_terminate(process_is_our_child, &agent->process);
    agent->timer = g_timeout_add(INTERRUPT_PATIENCE, on_patience_over, agent);
}

const Adapter ONESHOT_ADAPTER = {start, prompt, interrupt, stop};
