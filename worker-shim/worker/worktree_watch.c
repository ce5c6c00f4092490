#include "worker-shim/worker/worktree_watch.h"

#include "base/clock.h"
#include "base/text.h"
#include "worker-shim/worker/step.h"

#define SHORTEST_PAUSE (2 * SECOND)
#define LONGEST_PAUSE (30 * SECOND)

enum {
    /* A pause is at least this many times as long as reading the worktree took. */
    PAUSE_FACTOR = 10,
};

struct WorktreeWatch {
    Shim *shim;
    bool is_reading;
    int64_t last_wish_serial; /* the last DiffWish that a step was started for */

    int64_t fence; /* the claim whose edits are reported, or 0 */
    bool may_have_changed;
    char *reported_tree;
    int64_t read_began_at, pause;
    guint timer;
};

WorktreeWatch *worktree_watch_new(Shim *shim)
{
    return g_memdup2(&(WorktreeWatch){.shim = shim}, sizeof(WorktreeWatch));
}

void worktree_watch_free(WorktreeWatch *watch)
{
    g_clear_handle_id(&watch->timer, g_source_remove);
    g_free(watch->reported_tree);
    g_free(watch);
}

static void on_diff_step_ended(void *data, StepResult result, const char *output)
{
    WorktreeWatch *watch = data;
    watch->is_reading = false;
    if (result != STEP_PASSED && !watch->shim->leaving) {
        g_autofree char *error = text_clip(output, LIMIT_LINE_BYTES);
        DiffPut failure = {{&(DiffWish){.serial = watch->last_wish_serial}, .error = error}};
        client_send_retrying(watch->shim->client, OP_DIFF_PUT, &failure, NULL, NULL);
    }
    worktree_watch_update(watch);
}

/*
 * A `command` agent gives no sign when it writes, so its worktree is read less often while nothing changes.
 */
static void on_edits_reported(void *data, StepResult result, const char *tree)
{
    WorktreeWatch *watch = data;
    bool was_read = result == STEP_PASSED && *tree, is_persistent = watch->shim->worker.is_persistent;
    bool reads_again_soon = was_read && (is_persistent || g_strcmp0(tree, watch->reported_tree) != 0);
    watch->is_reading = false;
    watch->may_have_changed |= !was_read || !is_persistent;
    watch->pause = MAX(reads_again_soon ? SHORTEST_PAUSE : MIN(2 * watch->pause, LONGEST_PAUSE),
                       PAUSE_FACTOR * (clock_monotonic() - watch->read_began_at));
    if (was_read) {
        g_free(watch->reported_tree);
        watch->reported_tree = g_strdup(tree);
    }
    worktree_watch_update(watch);
}

static gboolean on_pause_over(void *data)
{
    WorktreeWatch *watch = data;
    const Worker *worker = &watch->shim->worker;
    watch->timer = 0;
    /* A setup or a gate may be making files that are no part of the work. */
    bool is_in_setup_or_gate = worker->stage == STAGE_PREPARING || worker->stage == STAGE_STEP;
    if (watch->is_reading || is_in_setup_or_gate || worker->frozen_at || watch->shim->leaving) {
        worktree_watch_update(watch);
        return G_SOURCE_REMOVE;
    }
    watch->is_reading = true;
    watch->may_have_changed = false;
    watch->read_began_at = clock_monotonic();
    step_start_reader(watch->shim, "edits",
                      (CodeJob){.fence = watch->fence, .reported_tree = watch->reported_tree},
                      on_edits_reported, watch);
    return G_SOURCE_REMOVE;
}

void worktree_watch_update(WorktreeWatch *watch)
{
    Shim *shim = watch->shim;
    const Task *task = shim->assignment->task;
    const DiffWish *wish = shim_member(shim)->diff_wish;
    int64_t fence = task && task->code.reports_edits ? task->fence : 0;
    if (watch->is_reading || shim->leaving)
        return;
    if (fence != watch->fence) {
        g_clear_handle_id(&watch->timer, g_source_remove);
        g_clear_pointer(&watch->reported_tree, g_free);
        watch->fence = fence;
        watch->may_have_changed = true;
        watch->pause = SHORTEST_PAUSE;
    }
    if (wish && wish->serial != watch->last_wish_serial) {
        watch->is_reading = true;
        watch->last_wish_serial = wish->serial;
        step_start_reader(shim, "show", (CodeJob){.diff_wish = wish}, on_diff_step_ended, watch);
    } else if (fence && watch->may_have_changed && !watch->timer) {
        watch->timer = g_timeout_add((guint)watch->pause, on_pause_over, watch);
    }
}

void worktree_watch_note_write(WorktreeWatch *watch)
{
    watch->may_have_changed = true;
    worktree_watch_update(watch);
}
