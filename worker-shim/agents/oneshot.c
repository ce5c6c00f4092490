/* The `shell` and `command` agents: a process for each turn, and none in between. */
#include <sys/wait.h>

#include "base/clock.h"
#include "base/error.h"
#include "worker-shim/agents/process.h"

#define INTERRUPT_TIMEOUT (2 * SECOND)
#define FIND_PROGRAM                                                                                         \
    "case $1 in */*) test -f \"$1\" && test -x \"$1\" ;; *) command -v -- \"$1\" >/dev/null ;; esac || "     \
    "{ printf '%s: not found, or not executable\\n' \"$1\" >&2; exit 127; }"

struct Agent {
    Children *children;
    AgentListener listener;
    bool is_shell;
    bool in_trial_run, interrupted;
    AgentProcess process;
    guint timer; /* watches a `command` agent for work, or limits an interrupt */
    int64_t check_interval;
    KeeperReport kept;
};

static void on_output(void *data, ChildStream stream, const char *bytes, size_t size)
{
    Agent *agent = data;
    /* A command's standard error is kept in its result, so its error need not repeat that. */
    if (stream == STREAM_ERRORS && (!agent->is_shell || agent->in_trial_run))
        agent_process_add_stderr(&agent->process, bytes, size);
    if (!agent->in_trial_run)
        agent->listener.output(agent->listener.data, bytes, size, stream == STREAM_OUTPUT);
}

static void on_exited(void *data, int raw_status)
{
    Agent *agent = data;
    const AgentListener *listener = &agent->listener;
    bool was_trial_run = agent->in_trial_run;
    agent->in_trial_run = false;
    g_clear_handle_id(&agent->timer, g_source_remove);
    if (agent->interrupted)
        agent_process_kill(&agent->process);
    int status = agent_process_status(&agent->process, raw_status);
    g_autofree char *exit_text = exit_describe(status);
    g_autofree char *stderr_text = agent_process_stderr(&agent->process, was_trial_run);
    g_autofree char *description = g_strconcat(agent->is_shell ? "the command " : "the agent ", exit_text,
                                               *stderr_text ? ": " : "", stderr_text, NULL);
    if (was_trial_run && status == 0)
        listener->ready(listener->data, NULL);
    else if (was_trial_run)
        listener->exited(listener->data, *stderr_text ? stderr_text : description);
    else if (WIFSIGNALED(status) && !agent->is_shell && !agent->interrupted)
        listener->exited(listener->data, description);
    else
        listener->turn_ended(listener->data,
                             &(TurnReport){.status = status, .end = description, .kept = &agent->kept});
}

static void on_kept(void *data, const KeeperReport *report)
{
    ((Agent *)data)->kept = *report;
}

static bool start_process(Agent *agent, const AgentProfile *profile, Program program, GError **error)
{
    program.environment = profile->environment;
    const TaskSpec *command = agent->is_shell && !agent->in_trial_run ? profile->task : NULL;
    ChildWatcher watcher = {on_output, on_exited, agent, .merge_streams = command && !command->direct};
    /* Only an unsandboxed command may start a daemon. A check is there to look, and not to change its host.
     */
    if (command && !command->check && profile->confinement.sandbox == SANDBOX_NONE)
        watcher.kept = on_kept;
    agent->interrupted = false;
    agent->kept = (KeeperReport){0};
    return agent_process_start(&agent->process, agent->children, &profile->confinement, program, &watcher,
                               error);
}

static void stop(Agent *agent)
{
    g_clear_handle_id(&agent->timer, g_source_remove);
    agent_process_clear(&agent->process);
    g_free(agent);
}

/* The agent is ready once a trial run has shown that the sandbox works and has the program. */
static Agent *start(Children *children, const AgentProfile *profile, const AgentListener *listener,
                    GError **error)
{
    Agent *agent = g_new(Agent, 1);
    *agent = (Agent){
        .children = children,
        .listener = *listener,
        .is_shell = agent_is_shell(profile->spec->agent),
        .in_trial_run = true,
    };
    const char *program = agent->is_shell ? "/bin/sh" : profile->spec->argv.items[0];
    const char *argv[] = {"/bin/sh", "-c", (FIND_PROGRAM), "sh", program, NULL};
    if (start_process(agent, profile, (Program){.argv = argv}, error))
        return agent;
    stop(agent);
    return NULL;
}

/* A program such as `claude -p` or `make` may print nothing until it is done. */
static gboolean on_work_check(void *data)
{
    Agent *agent = data;
    if (agent_process_has_worked(&agent->process, agent->check_interval))
        agent->listener.working(agent->listener.data, 0, false);
    return G_SOURCE_CONTINUE;
}

static bool prompt(Agent *agent, const AgentProfile *profile, const char *text, G_GNUC_UNUSED int64_t ticket,
                   GError **error)
{
    g_auto(GStrv) direct = NULL;
    if (agent->is_shell && profile->task->direct && !g_shell_parse_argv(text, NULL, &direct, NULL))
        return fail(error, ERROR_INVALID, "the words of the command are not quoted properly");
    const char *const shell[] = {"/bin/sh", "-c", "--", text, NULL};
    if (agent->is_shell)
        return start_process(agent, profile, (Program){.argv = direct ? (const char *const *)direct : shell},
                             error);
    TextList words = profile->spec->argv;
    g_autofree const char **argv = g_new0(const char *, words.len + 1);
    for (size_t i = 0; i < words.len; i++)
        argv[i] = words.items[i];
    if (!start_process(agent, profile, (Program){.argv = argv, .input = text}, error))
        return false;
    agent->check_interval = agent_process_check_interval(profile->stall);
    agent->timer = g_timeout_add((guint)agent->check_interval, on_work_check, agent);
    return true;
}

static gboolean on_interrupt_ignored(void *data)
{
    Agent *agent = data;
    agent->timer = 0;
    agent_process_kill(&agent->process);
    return G_SOURCE_REMOVE;
}

static void interrupt(Agent *agent)
{
    agent->interrupted = true;
    agent_process_terminate(&agent->process);
    g_clear_handle_id(&agent->timer, g_source_remove);
    agent->timer = g_timeout_add(INTERRUPT_TIMEOUT, on_interrupt_ignored, agent);
}

const Adapter ONESHOT_ADAPTER = {.start = start, .prompt = prompt, .interrupt = interrupt, .stop = stop};
