#include "worker-shim/worker/worktree.h"

#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

#include "base/arena_paths.h"
#include "base/files.h"
#include "client/step.h"
#include "worker-shim/code/mirror_sync.h"
#include "worker-shim/code/worktree_record.h"
#include "worker-shim/sandbox/worktree_mount.h"
#include "worker-shim/worker/confinement.h"
#include "worker-shim/worker/step.h"
#include "worker-shim/worker/worktree_watch.h"

#define WORKER_TRUSTED "trusted"

/* A sandbox shows its member's whole mirror, and the host's common mirror has every member's commits. */
static void use_own_mirror(Shim *shim)
{
    Codebase *code = (void *)arena_copy(shim->arena, shim->charter.code, sizeof *code);
    g_autofree char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256, shim->worktree.name, -1);
    code->own_mirror = arena_printf(shim->arena, "isolated-%.16s", hash);
    shim->charter.code = code;
}

void worktree_init(Shim *shim, const Assignment *first)
{
    const char *prefix = shim->charter.code->prefix;
    shim->worker.has_worktree = true;
    shim->worktree.watch = worktree_watch_new(shim);
    shim->worktree.name = worktree_name(first->team->id, first->member->id, first->team->created_at,
                                        !shim->host_policy, shim->arena);
    if (first->member->spec.isolated)
        use_own_mirror(shim);
    shim->worktree.checkout = worktree_path(shim->worktree.name, shim->host_policy, shim->arena);
    shim->worktree.mirror = codebase_mirror_path(shim->charter.code, shim->arena);
    shim->worktree.trusted =
        arena_printf(shim->arena, "%s/" WORKER_TRUSTED, path_resolve(shim->arena, shim->folder));
    shim->worktree.shown_at =
        worktree_mount_point(shim->charter.code->root, shim->worktree.checkout, shim->arena);
    g_auto(GStrv) environment = environment_with(g_get_environ(), shim->charter.vars);
    if (shim->worktree.shown_at)
        shim->worktree.environments =
            worktree_mount_overlays(shim->worktree.shown_at, environment, shim->arena);
    /* The prefix is resolved against the root first, so that no `..` leads out of the worktree. */
    g_autofree char *subfolder = g_canonicalize_filename(prefix ? prefix : "", "/");
    shim->workspace =
        arena_printf(shim->arena, "%s%s", shim->worktree.checkout, subfolder[1] ? subfolder : "");
}

/*
 * Git reads this file before any object, and a write lease makes each open of the file wait. The kernel tells
 * the holder with a signal, so one is chosen that is ignored. Returns 0 if the file system has no leases.
 */
static int hold_back_git(const char *checkout)
{
    g_auto(Descriptor) fd = file_open_below(checkout, ".git/objects/info/alternates");
    return fd >= 0 && fcntl(fd, F_SETSIG, SIGURG) == 0 && fcntl(fd, F_SETLEASE, F_WRLCK) == 0
               ? g_steal_fd(&fd)
               : 0;
}

static void on_history_copied(void *data, StepResult result, const char *output)
{
    Shim *shim = data;
    int lease = shim->worktree.history_lease;
    shim->worktree.history_lease = 0;
    if (lease)
        close(lease);
    if (result != STEP_PASSED)
        shim_fail(shim, output);
    else if (!lease)
        shim_feed(shim, (Input){.kind = INPUT_PREPARED});
}

/* Copies a long history while the agent starts. Returns false if the agent must wait for the copy instead. */
static bool begin_copying_history(Shim *shim)
{
    g_autoptr(Arena) arena = arena_new();
    if (shim->worker.has_checkout || shim->leaving || !codebase_awaits_history(shim->charter.code, arena))
        return true;
    shim->worktree.history_lease = hold_back_git(shim->worktree.checkout);
    step_start_reader(shim, "history", (CodeJob){0}, on_history_copied, shim);
    return shim->worktree.history_lease != 0;
}

/* After a failure, each member makes its own checkout. */
static void on_prepared_ahead(G_GNUC_UNUSED void *data, G_GNUC_UNUSED StepResult result,
                              G_GNUC_UNUSED const char *output)
{
}

static void prepare_ahead(Shim *shim)
{
    if (shim->worktree.has_prepared_ahead || shim->leaving || shim->host_policy ||
        shim_member(shim)->spec.isolated || shim->assignment->team->members == 1)
        return;
    shim->worktree.has_prepared_ahead = true;
    step_start_reader(shim, "ahead", (CodeJob){0}, on_prepared_ahead, NULL);
}

static void on_prepared(void *data, StepResult result, const char *output)
{
    Shim *shim = data;
    const Claim *claim = &shim->worker.prepared;
    shim->step = NULL;
    /* The shim exits. The host then saves and removes the worktree, and the next shim gets a fresh one. */
    if (result == STEP_FAILED || (result != STEP_PASSED && !claim->task)) {
        shim_fail(shim, output);
        return;
    }
    IntList authors = {0};
    if (result == STEP_CONFLICTING) {
        char *rest;
        *LIST_PUSH(shim->arena, &authors) = g_ascii_strtoll(output, &rest, 10);
        output = rest + (*rest == '\n');
    }
    if (*output)
        transcript_note(shim->transcript, output);
    g_free(shim->worktree.setup_failure);
    shim->worktree.setup_failure = *output ? g_strdup(output) : NULL;
    shim->worktree.unprepared =
        (TurnEnd){.end = {.error = shim->worktree.setup_failure, .authors = authors},
                  .fence = claim->fence,
                  .step = claim->step,
                  .outcome = result == STEP_CONFLICTING ? TURN_CONFLICTED : TURN_FAILED};
    bool begins_task = claim->task && result == STEP_PASSED;
    if (begin_copying_history(shim))
        shim_feed(shim, (Input){.kind = INPUT_PREPARED, .vetoed = result != STEP_PASSED});
    if (begins_task)
        prepare_ahead(shim);
}

void worktree_report_unprepared(Shim *shim)
{
    shim_report(shim, OP_TURN_END, &shim->worktree.unprepared);
}

void worktree_prepare(Shim *shim)
{
    g_autoptr(Arena) arena = arena_new();
    const Member *member = shim_member(shim);
    const Team *team = shim->assignment->team;
    const Claim *claim = &shim->worker.prepared;
    Confinement confinement = shim_check_confinement(shim);
    WorktreeTerms terms = {
        .team = team->id,
        .member = member->spec.name,
        .branch = arena_printf(arena, "squad-work/%s/%s", team->spec.name, member->spec.name),
        .code = shim->charter.code,
        .confinement = &confinement,
        .holds_work = worktree_holds_work(&member->spec),
        .runs_code = shim_runs_code(shim) && !shim->charter.code->foreign,
        .is_local = !shim->host_policy,
    };
    /*
     * A member that was started for a task skips the setup on the base, as it is about to move to the task's
     * commit.
     */
    CheckJob setup = {&confinement,
                      .setup = claim->task || member->scheduling.spawned ? shim->charter.setup : NULL};
    *LIST_PUSH(arena, &setup.inputs) =
        (HookInput){.team_name = team->spec.name, .teammate_name = terms.member};
    CodeJob job = {.terms = &terms, .task = claim->task, .fence = claim->fence, .checks = &setup};
    shim->step = step_start_code(shim, "prepare", job, NULL, on_prepared, shim);
}
