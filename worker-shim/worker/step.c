#include "worker-shim/worker/step.h"

#include <inttypes.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "client/step.h"
#include "git/git.h"
#include "worker-shim/code/isolation.h"
#include "worker-shim/sandbox/sandbox.h"
#include "worker-shim/worker/grants.h"
#include "worker-shim/worker/network.h"

struct Step {
    pid_t pid;
    GString *output;
    StepEnded ended;
    void *data;
    Network *network; /* if it runs checks */
    int64_t mark;
};

static char **set_or_unset(char **environment, const char *name, const char *value)
{
    return value ? g_environ_setenv(environment, name, value, TRUE) : g_environ_unsetenv(environment, name);
}

char **shim_environment(const Shim *shim, int64_t id, const TaskSpec *task)
{
    const MemberSpec *spec = &shim_member(shim)->spec;
    g_autofree char *task_id = id ? g_strdup_printf("%" PRId64, id) : NULL;
    char **environment = environment_with(g_get_environ(), shim->charter.vars);
    if (shim->worktree)
        environment = git_environment_clean(environment);
    if (shim->shown_at && spec->sandbox == SANDBOX_NONE)
        environment = isolation_redirect(environment, shim->shown_at, shim->checkout, shim->environments);
    if (task)
        environment = environment_with(environment, task->env);
    environment = set_or_unset(environment, "SQUADBUS_TEAM", shim->assignment->team->spec.name);
    environment = set_or_unset(environment, "SQUADBUS_WORKER", spec->name);
    environment = set_or_unset(environment, "SQUADBUS_MODEL", assignment_model(shim->assignment));
    return set_or_unset(environment, "SQUADBUS_TASK", task_id);
}

bool shim_runs_code(const Shim *shim)
{
    return shim->worktree &&
           (!shim_member(shim)->spec.read_only || shim->charter.setup || shim->charter.gates.len);
}

static Confinement confined_by(const Shim *shim, bool only_if_asked, bool may_write)
{
    const MemberSpec *spec = &shim_member(shim)->spec;
    bool is_raised = !only_if_asked && shim->assignment->team->agents_write && spec->sandbox == SANDBOX_NONE;
    SandboxKind sandbox = is_raised ? SANDBOX_BUBBLEWRAP : spec->sandbox;
    /* Tests have to write, and nothing leaves the worktree of a member that only reads. */
    bool is_scratch = spec->read_only && shim_runs_code(shim);
    Confinement confinement = {
        .container = spec->container,
        .sandbox = sandbox,
        .workspace = shim->workspace,
        .may_write = may_write || is_scratch,
        .own_cache = spec->read_only,
        .writable = shim->charter.writable,
        .folder = shim->folder,
        .checkout = shim->checkout,
        .mirror = shim->mirror,
        .shown_at = sandbox == SANDBOX_NONE ? NULL : shim->shown_at,
        .trusted = shim->trusted,
        .overlays = sandbox == SANDBOX_BUBBLEWRAP ? shim->environments : (PairList){0},
    };
    grants_confine(shim, &confinement);
    return confinement;
}

/* The commands of a `shell` member with a worktree run among the agents' commits. */
Confinement shim_confinement(const Shim *shim, bool may_write)
{
    const MemberSpec *spec = &shim_member(shim)->spec;
    bool is_agent = !agent_is_shell(spec->agent);
    Confinement confinement = confined_by(shim, !shim->worktree || is_agent, may_write);
    if (is_agent)
        confinement.agent =
            agent_program(spec->agent) || !spec->argv.len ? agent_program(spec->agent) : spec->argv.items[0];
    network_confine(shim->network, false, &confinement);
    return confinement;
}

const char *shim_directory(const Shim *shim, Arena *arena)
{
    Confinement confinement = confined_by(shim, true, false);
    return sandbox_workspace(&confinement, arena);
}

Confinement shim_check_confinement(const Shim *shim)
{
    Confinement confinement = confined_by(shim, false, true);
    network_confine(shim->network, true, &confinement);
    return confinement;
}

static void on_output(void *data, G_GNUC_UNUSED ChildStream stream, const char *bytes, size_t size)
{
    g_string_append_len(((Step *)data)->output, bytes, (gssize)size);
}

static void on_exited(void *data, int status)
{
    Step *step = data;
    int code = WIFEXITED(status) ? WEXITSTATUS(status) : -1;
    g_autofree char *output =
        status && !step->output->len ? exit_describe(status) : g_strdup(step->output->str);
    g_autofree char *explained =
        step->network && *g_strchomp(output) ? network_explain(step->network, step->mark, output) : NULL;
    step->ended(step->data,
                code == 0                 ? STEP_PASSED
                : code == STEP_VETOED     ? STEP_REFUSED
                : code == STEP_CONFLICTED ? STEP_CONFLICTING
                                          : STEP_BROKE,
                explained ? explained : g_strchomp(output));
    g_string_free(step->output, TRUE);
    g_free(step);
}

static gboolean on_not_started(void *step)
{
    on_exited(step, W_EXITCODE(1, 0));
    return G_SOURCE_REMOVE;
}

static Step *start(Shim *shim, const Program *program, StepEnded ended, void *data)
{
    g_autoptr(GError) error = NULL;
    Step *step = g_new(Step, 1);
    *step = (Step){.output = g_string_new(NULL), .ended = ended, .data = data};
    step->pid =
        children_start(shim->children, program, &(ChildWatcher){on_output, on_exited, step, true}, &error);
    if (step->pid < 0) {
        g_string_append(step->output, error->message);
        g_idle_add(on_not_started, step);
    }
    return step;
}

void step_abort(Step *step)
{
    if (step->pid > 0)
        kill(step->pid, SIGTERM);
}

Step *step_start_upload(Shim *shim, const char *path, StepEnded ended, void *data)
{
    g_autoptr(Arena) arena = arena_new();
    ShimJob job = {*client_credentials(shim->client), .path = path, .parent = getpid()};
    Program program = step_program("step", "upload", &SHIM_JOB_TYPE, &job, arena);
    return start(shim, &program, ended, data);
}

static Step *start_for_task(Shim *shim, Program program, int64_t id, const TaskSpec *task, StepEnded ended,
                            void *data)
{
    g_auto(GStrv) environment = shim_environment(shim, id, task);
    program.environment = environment;
    Step *step = start(shim, &program, ended, data);
    step->network = shim->network;
    step->mark = network_mark(shim->network);
    return step;
}

Step *step_start_code(Shim *shim, const char *name, CodeJob job, const TaskSpec *task, StepEnded ended,
                      void *data)
{
    g_autoptr(Arena) arena = arena_new();
    job.team = shim->assignment->team->id;
    job.names = (TextList){&shim->worktree, 1, 1};
    return start_for_task(shim, code_step_program(name, shim->client, job, arena), job.task, task, ended,
                          data);
}

/* Whether it ends a task that may have changed the workspace. */
static bool ends_writing(const Shim *shim, HookEvent event, const TaskSpec *task)
{
    return event == HOOK_TASK_COMPLETED && !shim_member(shim)->spec.read_only && !task->check;
}

bool shim_has_checks(const Shim *shim, HookEvent event, const TaskSpec *task)
{
    g_autoptr(Arena) arena = arena_new();
    return hooks_for(&shim->charter, event, arena).len ||
           (ends_writing(shim, event, task) && (shim->charter.gates.len || shim->worktree));
}

Step *step_start_checks(Shim *shim, HookEvent event, int64_t id, const TaskSpec *task, StepEnded ended,
                        void *data)
{
    g_autoptr(Arena) arena = arena_new();
    const Team *team = shim->assignment->team;
    const MemberSpec *spec = &shim_member(shim)->spec;
    Confinement confinement = shim_check_confinement(shim);
    CheckJob job = {&confinement, .hooks = hooks_for(&shim->charter, event, arena),
                    .gates = ends_writing(shim, event, task) ? shim->charter.gates : (TextList){0}};
    *LIST_PUSH(arena, &job.inputs) = (HookInput){
        event, team->spec.name, spec->name, id, task ? task->subject : NULL, task ? task->description : NULL};
    if (shim->worktree && ends_writing(shim, event, task))
        return step_start_code(shim, "submit", (CodeJob){.task = id, .checks = &job}, task, ended, data);
    return start_for_task(shim, step_program("step", "checks", &CHECK_JOB_TYPE, &job, arena), id, task, ended,
                          data);
}
