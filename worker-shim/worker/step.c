#include "worker-shim/worker/step.h"

#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "client/step.h"
#include "git/commit_message.h"
#include "worker-shim/worker/confinement.h"
#include "worker-shim/worker/network.h"

struct Step {
    pid_t pid;
    GString *output;
    StepEnded ended;
    void *data;
    Network *network; /* set if the step runs checks */
    int64_t refusals_at_start;
};

static void on_output(void *data, G_GNUC_UNUSED ChildStream stream, const char *bytes, size_t size)
{
    g_string_append_len(((Step *)data)->output, bytes, (gssize)size);
}

static void step_free(void *data)
{
    Step *step = data;
    g_string_free(step->output, TRUE);
    g_free(step);
}

static void on_exited(void *data, int status)
{
    Step *step = data;
    int code = WIFEXITED(status) ? WEXITSTATUS(status) : -1;
    g_autofree char *output =
        status && !step->output->len ? exit_describe(status) : g_strdup(step->output->str);
    g_autofree char *explained = step->network && *g_strchomp(output)
                                     ? network_explain(step->network, step->refusals_at_start, output)
                                     : NULL;
    step->ended(step->data,
                code == 0                 ? STEP_PASSED
                : code == STEP_VETOED     ? STEP_REFUSED
                : code == STEP_CONFLICTED ? STEP_CONFLICTING
                                          : STEP_FAILED,
                explained ? explained : g_strchomp(output));
    step_free(step);
}

static gboolean on_not_started(void *step)
{
    on_exited(step, W_EXITCODE(1, 0));
    return G_SOURCE_REMOVE;
}

static Step *start_step(Shim *shim, const Program *program, bool is_independent, StepEnded ended, void *data)
{
    g_autoptr(GError) error = NULL;
    Step *step = g_new(Step, 1);
    *step = (Step){.output = g_string_new(NULL), .ended = ended, .data = data};
    step->pid = children_start(shim->children, program,
                               &(ChildWatcher){on_output, on_exited, step, .merge_streams = true,
                                               .abandoned = step_free, .is_independent = is_independent},
                               &error);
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
    return start_step(shim, &program, false, ended, data);
}

static Step *start_for_task(Shim *shim, Program program, int64_t task_id, const TaskSpec *task,
                            StepEnded ended, void *data)
{
    g_auto(GStrv) environment = shim_environment(shim, task_id, task);
    program.environment = environment;
    Step *step = start_step(shim, &program, false, ended, data);
    step->network = shim->network;
    step->refusals_at_start = network_refusal_count(shim->network);
    return step;
}

static Program worktree_step_program(Shim *shim, const char *name, CodeJob job, Arena *arena)
{
    job.team = shim->assignment->team->id;
    job.names = (TextList){&shim->worktree.name, 1, 1};
    return code_step_program(name, shim->client, job, arena);
}

Step *step_start_code(Shim *shim, const char *name, CodeJob job, const TaskSpec *task, StepEnded ended,
                      void *data)
{
    g_autoptr(Arena) arena = arena_new();
    return start_for_task(shim, worktree_step_program(shim, name, job, arena), job.task, task, ended, data);
}

void step_start_reader(Shim *shim, const char *name, CodeJob job, StepEnded ended, void *data)
{
    g_autoptr(Arena) arena = arena_new();
    Program program = worktree_step_program(shim, name, job, arena);
    start_step(shim, &program, true, ended, data);
}

/* Whether the event completes a task that may have changed the workspace. */
static bool completes_writing_task(const Shim *shim, HookEvent event, const TaskSpec *task)
{
    return event == HOOK_TASK_COMPLETED && !shim_member(shim)->spec.read_only && !task->check;
}

bool shim_has_checks(const Shim *shim, HookEvent event, const TaskSpec *task)
{
    g_autoptr(Arena) arena = arena_new();
    return hooks_for(&shim->charter, event, arena).len ||
           (completes_writing_task(shim, event, task) && (shim->charter.gates.len || shim->worktree.name));
}

/*
 * Returns NULL for the task's subject. A blueprint's subjects, such as "Build the core", fit any goal, so the
 * goal stands in for an agent that has said nothing.
 */
static const char *commit_message(const Shim *shim, const TaskSpec *task, const char *result, Arena *arena)
{
    if (task->command)
        return NULL;
    const char *message = commit_message_from(result, arena);
    const char *goal = task->key && !message ? commit_subject_from(shim->charter.goal, arena) : NULL;
    return goal ? arena_printf(arena, "%s (%s)", goal, shim_member(shim)->spec.name) : message;
}

Step *step_start_checks(Shim *shim, HookEvent event, int64_t task_id, const TaskSpec *task,
                        const char *result, StepEnded ended, void *data)
{
    g_autoptr(Arena) arena = arena_new();
    const Team *team = shim->assignment->team;
    const MemberSpec *spec = &shim_member(shim)->spec;
    Confinement confinement = shim_check_confinement(shim);
    CheckJob job = {&confinement, .hooks = hooks_for(&shim->charter, event, arena),
                    .gates = completes_writing_task(shim, event, task) ? shim->charter.gates : (TextList){0}};
    *LIST_PUSH(arena, &job.inputs) = (HookInput){event,
                                                 team->spec.name,
                                                 spec->name,
                                                 task_id,
                                                 task ? task->subject : NULL,
                                                 task ? task->description : NULL};
    if (shim->worktree.name && completes_writing_task(shim, event, task)) {
        CodeJob submit = {
            .task = task_id, .checks = &job, .message = commit_message(shim, task, result, arena)};
        return step_start_code(shim, "submit", submit, task, ended, data);
    }
    return start_for_task(shim, step_program("step", "checks", &CHECK_JOB_TYPE, &job, arena), task_id, task,
                          ended, data);
}
