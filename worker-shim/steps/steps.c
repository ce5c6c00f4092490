#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/error.h"
#include "client/blob.h"
#include "client/step.h"
#include "worker-shim/code/mirror_cleanup.h"
#include "worker-shim/code/steps.h"
#include "worker-shim/steps/steps.h"

static const struct {
    const char *name;
    bool (*run)(const CodeStep *step, GError **error);
    bool retries_forever; /* set if a task would otherwise fail; the other steps are run again later */
} CODE_STEPS[] = {
    {"prepare", code_prepare, true},
    {"submit", code_submit, true},
    {"salvage", code_tear_down, false},
    {"share", code_share, true},
    {"deliver", code_deliver, false},
    {"prune", code_prune, false},
    {"diff", code_diff, false},
    {"authors", code_find_authors, false},
    {"show", code_show, false},
    {"edits", code_report_edits, false},
    {"history", code_copy_history, false},
    {"ahead", code_prepare_ahead, false},
};

static char *upload(Arena *arena, GError **error)
{
    /* The step dies with its parent. Otherwise it could wait for the broker for ever. */
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    ShimJob job;
    if (!step_read_job(&SHIM_JOB_TYPE, &job, arena, error))
        return NULL;
    if (job.parent && job.parent != getppid()) {
        error_set(error, ERROR_FAILED, "the worker that asked for the upload has ended");
        return NULL;
    }
    g_autoptr(Client) client = client_new(&(ClientOptions){.credentials = job.credentials});
    return blob_upload(client, job.path, error);
}

int step_upload(void)
{
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(GError) error = NULL;
    g_autofree char *hash = upload(arena, &error);
    puts(hash ? hash : error->message);
    return hash ? STATUS_DONE : STATUS_FAILED;
}

static bool run_named_step(const char *name, Arena *arena, GError **error)
{
    /* The step dies with its parent. Otherwise it could wait for the broker for ever. */
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    size_t step_index = 0;
    while (step_index < G_N_ELEMENTS(CODE_STEPS) && !g_str_equal(CODE_STEPS[step_index].name, name))
        step_index++;
    if (step_index == G_N_ELEMENTS(CODE_STEPS))
        return fail(error, ERROR_INVALID, "there is no step named '%.80s'", name);
    CodeStep step = {.arena = arena};
    if (!step_read_job(&CODE_JOB_TYPE, &step.job, arena, error))
        return false;
    if (step.job.parent != getppid())
        return fail(error, ERROR_FAILED, "the process that asked for this has ended");
    g_autoptr(Client) client = step.client = client_new(&(ClientOptions){
        .credentials = step.job.credentials, .retries_forever = CODE_STEPS[step_index].retries_forever});
    client_choose_team(client, &(TeamChoice){.team_id = step.job.team});
    bool done = CODE_STEPS[step_index].run(&step, error);
    /* The mirrors are cleaned up whenever a member with a worktree ends. */
    if (CODE_STEPS[step_index].run == code_tear_down)
        mirrors_clean_up(arena);
    return done;
}

int step_code(const char *name)
{
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(GError) error = NULL;
    if (run_named_step(name, arena, &error))
        return STATUS_DONE;
    g_autofree char *message = g_utf8_make_valid(error->message, -1);
    puts(message);
    return error_code(error) == ERROR_VETOED     ? STEP_VETOED
           : error_code(error) == ERROR_CONFLICT ? STEP_CONFLICTED
                                                 : STATUS_FAILED;
}
