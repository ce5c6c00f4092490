#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/error.h"
#include "client/step.h"
#include "worker-shim/code/steps.h"
#include "worker-shim/code/upkeep.h"
#include "worker-shim/steps/steps.h"

static const struct {
    const char *name;
    bool (*run)(const CodeStep *step, GError **error);
    bool waits_for_room; /* as a task would fail otherwise; the rest are tried again later */
} STEPS[] = {
    {"prepare", code_prepare, true}, {"submit", code_submit, true},    {"salvage", code_salvage, false},
    {"share", code_share, true},     {"deliver", code_deliver, false}, {"prune", code_prune, false},
};

static bool run(const char *name, Arena *arena, GError **error)
{
    /* It would wait for the broker for ever, with nobody to hear of it. */
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    size_t at = 0;
    while (at < G_N_ELEMENTS(STEPS) && !g_str_equal(STEPS[at].name, name))
        at++;
    if (at == G_N_ELEMENTS(STEPS))
        return fail(error, ERROR_INVALID, "there is no step named '%.80s'", name);
    CodeStep step = {.arena = arena};
    if (!step_read_job(&CODE_JOB_TYPE, &step.job, arena, error))
        return false;
    if (step.job.parent != getppid())
        return fail(error, ERROR_FAILED, "the process that asked for this has ended");
    g_autoptr(Client) client = step.client = client_new(
        &(ClientOptions){.credentials = step.job.credentials, .insists = STEPS[at].waits_for_room});
    client_choose_team(client, &(TeamChoice){.team_id = step.job.team});
    bool done = STEPS[at].run(&step, error);
    /* As each member with a worktree ends. */
    if (STEPS[at].run == code_salvage)
        mirrors_tend(arena);
    return done;
}

int step_code(const char *name)
{
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(GError) error = NULL;
    if (run(name, arena, &error))
        return STATUS_DONE;
    g_autofree char *message = g_utf8_make_valid(error->message, -1);
    puts(message);
    return error_code(error) == ERROR_VETOED     ? STEP_VETOED
           : error_code(error) == ERROR_CONFLICT ? STEP_CONFLICTED
                                                 : STATUS_FAILED;
}
