#include "worker-shim/worker/worktree.h"

#include "base/arena_paths.h"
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
    shim_feed(shim, (Input){.kind = INPUT_PREPARED, .vetoed = result != STEP_PASSED});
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
        .holds_work = !member->spec.read_only && !member->spec.merges,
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
