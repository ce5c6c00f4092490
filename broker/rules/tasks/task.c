#include "broker/rules/tasks/task.h"

#include "broker/rules/core/handlers.h"
#include "broker/rules/core/scratchpad.h"
#include "broker/rules/members/placement.h"
#include "broker/rules/tasks/claim.h"
#include "broker/rules/tasks/contest.h"
#include "broker/rules/tasks/followup.h"
#include "broker/rules/tasks/graph.h"
#include "broker/rules/tasks/lane.h"
#include "broker/rules/tasks/lock.h"
#include "broker/rules/tasks/plan.h"
#include "broker/rules/tasks/question.h"
#include "broker/rules/tasks/review.h"
#include "schemas/duties.h"
#include "schemas/names.h"

enum {
    /* For the size of a page, each edge and each task that is left out count as this many bytes. */
    PAGE_BYTES_PER_EDGE = 128,
    PAGE_BYTES_PER_HIDDEN_TASK = 512,
};

Task *task_find(Context *ctx, int64_t id, GError **error)
{
    Task *task = id >= 1 && id <= ctx->team->counts.tasks ? task_get(ctx, id) : NULL;
    if (task && task_is_visible(ctx, task))
        return task;
    if (task)
        error_set(error, ERROR_FORBIDDEN, "task %" PRId64 " is for another %s", id,
                  ctx->self->spec.isolated ? "member" : "host");
    else
        error_set(error, ERROR_NOT_FOUND, "team %s has no task %" PRId64, ctx->team->spec.name, id);
    return NULL;
}

Task task_view(Context *ctx, const Task *task)
{
    Task view = *task;
    view.blocked_by = graph_unmet_blockers(ctx, task->identity.id, LIMIT_LISTED_BLOCKERS);
    return view;
}

Scan tasks_with_status(Context *ctx, TaskStatus status)
{
    return scan_all(TEAM_KEY(ctx, TABLE_STATUSES, status));
}

void task_index_if_notable(Context *ctx, const Task *task)
{
    const TaskSpec *spec = &task->spec;
    if (task->commit || task->objects || task->fix.origin || spec->duty || spec->review || spec->retest ||
        spec->competes || spec->picks_one || (spec->follow_up && spec->follow_up->review) ||
        (spec->escalates && (task->tries.failures || task->tries.losses)))
        store_put_number(ctx->store, TEAM_KEY(ctx, TABLE_NOTABLE, task->identity.id), 0);
}

Task *task_next_notable(Context *ctx, int64_t after)
{
    if (!ctx->team->indexes_notable)
        return after < ctx->team->counts.tasks ? task_get(ctx, after + 1) : NULL;
    Scan scan = scan_after(TEAM_KEY(ctx, TABLE_NOTABLE), TEAM_KEY(ctx, TABLE_NOTABLE, after));
    return scan_next(ctx->store, &scan) ? task_get(ctx, key_last_number(&scan.key)) : NULL;
}

IntList tasks_notable(Context *ctx)
{
    IntList ids = {0};
    NOTABLE_EACH (task, ctx)
        *LIST_PUSH(ctx->arena, &ids) = task->identity.id;
    return ids;
}

IntList tasks_open_notable(Context *ctx)
{
    IntList ids = {0};
    for (TaskStatus status = TASK_PENDING; status <= TASK_IN_PROGRESS; status++)
        NOTABLE_EACH (task, ctx)
            if (task->status == status)
                *LIST_PUSH(ctx->arena, &ids) = task->identity.id;
    return ids;
}

static int64_t *counter_of(TaskCounts *counts, TaskStatus status)
{
    int64_t *counters[] = {
        [TASK_PENDING] = &counts->pending,     [TASK_IN_PROGRESS] = &counts->in_progress,
        [TASK_COMPLETED] = &counts->completed, [TASK_FAILED] = &counts->failed,
        [TASK_CANCELLED] = &counts->cancelled, [TASK_DEFERRED] = &counts->deferred,
    };
    return counters[status];
}

static void assert_counts_add_up(Context *ctx, const TaskCounts *counts)
{
    assert_consistent(ctx,
                      counts->stuck >= 0 && counts->stuck <= counts->pending && counts->in_progress >= 0);
    assert_consistent(ctx, counts->tasks == counts->pending + counts->in_progress + counts->completed +
                                                counts->failed + counts->cancelled + counts->deferred);
}

void task_set_status(Context *ctx, Task *task, TaskStatus status, EventKind event, const char *text)
{
    g_assert(status);
    assert_consistent(ctx, task->status != TASK_COMPLETED);
    assert_consistent(ctx, (status == TASK_IN_PROGRESS) == (task->holder != 0));
    Team *team = ctx->team;
    int64_t id = task->identity.id;
    bool had_ended = task->status && task_has_ended(task);
    lane_leave(ctx, task);
    question_withdraw(ctx, task);
    if (task->status) {
        --*counter_of(&team->counts, task->status);
        index_remove(ctx, TEAM_KEY(ctx, TABLE_STATUSES, task->status, id));
        team->task_changes++;
    }
    team->counts.stuck -= task->stuck != NULL;
    task->stuck = NULL;
    task->scheduling.held_up = false;
    task->status = status;
    ++*counter_of(&team->counts, status);
    assert_counts_add_up(ctx, &team->counts);
    store_put_number(ctx->store, TEAM_KEY(ctx, TABLE_STATUSES, status, id), 0);
    task_index_if_notable(ctx, task);
    record_changed(ctx, task);
    event_add(ctx, (Event){.type = event, .task = id, .member = task->owner, .text = text});

    if (had_ended || task_has_ended(task))
        graph_propagate(ctx, task);
    if (status == TASK_PENDING)
        task_reconsider(ctx, id);
}

/*
 * Writes the result to the task's scratchpad file, unless its worker has written that file during the task.
 */
static void save_result(Context *ctx, const Task *task)
{
    StateFile file;
    const char *by = task->owner ? task->owner : LEAD_NAME;
    if (!task->spec.saves || (scratchpad_read(ctx, task->spec.saves, &file) && name_equal(file.by, by) &&
                              file.updated_at >= task->started_at))
        return;
    scratchpad_write(ctx, task->spec.saves, task->end.result, by, NULL);
}

void task_end(Context *ctx, Task *task, TaskStatus status)
{
    g_assert(status != TASK_PENDING && status != TASK_IN_PROGRESS);
    static const EventKind EVENTS[] = {
        [TASK_COMPLETED] = EVENT_TASK_COMPLETED,
        [TASK_FAILED] = EVENT_TASK_FAILED,
        [TASK_CANCELLED] = EVENT_TASK_CANCELLED,
        [TASK_DEFERRED] = EVENT_TASK_DEFERRED,
    };
    if (status == TASK_COMPLETED)
        contest_conclude(ctx, task);
    ctx->hooks->task_ending(ctx, task, status);
    claim_release(ctx, task);
    plan_withdraw(ctx, task);
    task->ended_at = ctx->command->now;
    bool has_error = status == TASK_FAILED && task->end.error;
    task_set_status(ctx, task, status, EVENTS[status], has_error ? task->end.error : task->spec.subject);
    ctx->hooks->task_ended_or_stuck(ctx, task);
    followup_on_end(ctx, task);
    if (status != TASK_COMPLETED)
        return;
    save_result(ctx, task);
    ctx->hooks->task_completed(ctx, task);
    review_conclude(ctx, task);
}

void task_requeue(Context *ctx, Task *task, const char *why)
{
    if (ctx->team->state == TEAM_STOPPING) {
        task_end(ctx, task, TASK_DEFERRED);
        return;
    }
    claim_release(ctx, task);
    task->end = (TaskResult){0};
    task->ended_at = task->tries.vetoes = 0;
    task_set_status(ctx, task, TASK_PENDING, EVENT_TASK_REQUEUED, why);
    task->owner = task->spec.assignee;
}

void task_reopen(Context *ctx, Task *task)
{
    task->feedback = task->status == TASK_FAILED && task->end.error
                         ? arena_printf(ctx->arena, "The last attempt failed: %s", task->end.error)
                         : NULL;
    task->tries.losses = task->tries.failures = task->code.conflicts = 0;
    task->swept = false;
    task->actor = responsible_lead(ctx);
    task_requeue(ctx, task, "the lead reopened it");
}

void task_reconsider(Context *ctx, int64_t id)
{
    *LIST_PUSH(ctx->arena, &ctx->pending.tasks) = id;
}

void task_visit_to_reconsider(Context *ctx, const Key *row, G_GNUC_UNUSED int64_t subject)
{
    task_reconsider(ctx, key_last_number(row));
}

static void set_stuck(Context *ctx, Task *task, const char *reason, bool held_up)
{
    g_assert(task->status == TASK_PENDING && (reason || !held_up));
    if (g_strcmp0(task->stuck, reason) == 0 && task->scheduling.held_up == held_up)
        return;
    int change = (reason != NULL) - (task->stuck != NULL);
    ctx->team->counts.stuck += change;
    assert_counts_add_up(ctx, &ctx->team->counts);
    bool affects_dependents = change || task->scheduling.held_up != held_up;
    task->stuck = reason;
    task->scheduling.held_up = held_up;
    ctx->hooks->task_ended_or_stuck(ctx, task);
    record_changed(ctx, task);
    event_add(ctx, (Event){.type = reason ? EVENT_TASK_STUCK : EVENT_TASK_UPDATED,
                           .task = task->identity.id,
                           .text = reason ? reason : "it is no longer stuck"});
    if (affects_dependents)
        graph_propagate(ctx, task);
}

static const char *describe_blocker(Context *ctx, int64_t blocker)
{
    static const char *const ENDINGS[] = {
        [TASK_PENDING] = "is stuck",      [TASK_COMPLETED] = "is a review that did not approve",
        [TASK_FAILED] = "failed",         [TASK_CANCELLED] = "was cancelled",
        [TASK_DEFERRED] = "was deferred",
    };
    return arena_printf(ctx->arena, "it waits for task %" PRId64 ", which %s", blocker,
                        ENDINGS[task_get(ctx, blocker)->status]);
}

/*
 * Cancels a step of a roll-out that follows too many failures. Only the tasks up to its last blocker count,
 * so that a batch that has begun is run whole.
 */
static bool cancel_after_failures(Context *ctx, Task *task)
{
    int64_t last_blocker = 0, failures = 0, allowed = task->spec.max_failures.value;
    EDGE_EACH (edge, ctx, graph_blockers(ctx, task->identity.id))
        last_blocker = MAX(last_blocker, edge.task);
    for (Scan scan = tasks_with_status(ctx, TASK_FAILED);
         failures <= allowed && scan_next(ctx->store, &scan) && key_last_number(&scan.key) <= last_blocker;)
        failures++;
    if (failures <= allowed)
        return false;
    task->end.error =
        allowed ? "the roll-out stopped at too many failures" : "the roll-out stopped at a failure";
    task_end(ctx, task, TASK_CANCELLED);
    return true;
}

static void evaluate_task(Context *ctx, Task *task)
{
    /*
     * The task is deferred too. Otherwise a blocker that the stop has deferred would make this task stuck,
     * and so fail the run.
     */
    if (ctx->team->state == TEAM_STOPPING && !task->stuck) {
        task_end(ctx, task, TASK_DEFERRED);
        return;
    }
    int64_t blocker = 0;
    BlockerState state = graph_worst_blocker(ctx, task->identity.id, &blocker);
    if (state != BLOCKER_MET) {
        lane_leave(ctx, task);
        if (task_is_question(&task->spec))
            question_withdraw(ctx, task);
        bool blocker_failed = state == BLOCKER_FAILED;
        set_stuck(ctx, task, blocker_failed ? describe_blocker(ctx, blocker) : NULL,
                  blocker_failed && task_get(ctx, blocker)->scheduling.held_up);
        return;
    }
    if (contest_settle_unopposed(ctx, task) ||
        (task->spec.max_failures.set && cancel_after_failures(ctx, task)))
        return;
    if (question_ask_if_needed(ctx, task)) {
        set_stuck(ctx, task, NULL, false);
        return;
    }
    bool unblocked = blocker && !task->scheduling.queued;
    const char *reason = lane_join(ctx, task);
    /* A step that waited for its host would later run out of order, beside another batch. */
    if (reason && task->spec.max_failures.set) {
        task->end.error = reason;
        task_end(ctx, task, TASK_FAILED);
        return;
    }
    const char *behind_idle_lock = reason ? NULL : idle_locks_why_stuck(ctx, task);
    set_stuck(ctx, task, reason ? reason : behind_idle_lock, behind_idle_lock != NULL);
    if (unblocked && !task->stuck)
        event_add(ctx,
                  (Event){.type = EVENT_TASK_READY, .task = task->identity.id, .text = task->spec.subject});
}

void task_evaluate(Context *ctx, int64_t id)
{
    if (graph_is_join(id))
        graph_evaluate_join(ctx, id);
    else if (task_get(ctx, id)->status == TASK_PENDING)
        evaluate_task(ctx, task_get(ctx, id));
}

/* Returns 0 if no task is left. The tasks that earlier slices have stored come first. */
static int64_t take_task_to_evaluate(Context *ctx)
{
    PendingWork *pending = &ctx->pending;
    if (pending->has_stored_tasks) {
        Scan scan = scan_all(TEAM_KEY(ctx, TABLE_TO_EVALUATE));
        pending->has_stored_tasks = scan_next(ctx->store, &scan);
        if (pending->has_stored_tasks) {
            store_delete(ctx->store, scan.key);
            return key_last_number(&scan.key);
        }
    }
    if (pending->tasks_evaluated < pending->tasks.len)
        return pending->tasks.items[pending->tasks_evaluated++];
    pending->tasks.len = pending->tasks_evaluated = 0;
    return 0;
}

void tasks_evaluate(Context *ctx)
{
    PendingWork *pending = &ctx->pending;
    /* Evaluating one task can add others. */
    for (int64_t id; !slice_is_cut_short(ctx) && (id = take_task_to_evaluate(ctx));) {
        task_evaluate(ctx, id);
        pending->interrupted = !slice_has_room(ctx) &&
                               (pending->has_stored_tasks || pending->tasks_evaluated < pending->tasks.len);
    }
}

void tasks_put_off_evaluation(Context *ctx)
{
    PendingWork *pending = &ctx->pending;
    for (size_t i = pending->tasks_evaluated; i < pending->tasks.len; i++)
        store_put_number(ctx->store, TEAM_KEY(ctx, TABLE_TO_EVALUATE, pending->tasks.items[i]), 0);
    pending->tasks.len = pending->tasks_evaluated = 0;
    pending->has_stored_tasks = true;
}

HANDLER(task_get, TaskGet, Task)
{
    const Task *task = task_find(ctx, request->task, error);
    if (task)
        *reply = task_view(ctx, task);
    return task != NULL;
}

HANDLER(list_tasks, ListTasks, TaskPage)
{
    Page page = {.credit = request->count};
    Key prefix =
        request->status ? tasks_with_status(ctx, request->status).prefix : TEAM_KEY(ctx, TABLE_TASKS);
    int64_t last = 0;
    SCAN_EACH (scan, ctx->store, scan_after(prefix, key_with_number(prefix, request->after))) {
        if (page_is_full(&page)) {
            reply->cursor = last;
            break;
        }
        last = key_last_number(&scan.key);
        if (!task_is_visible(ctx, task_get(ctx, last))) {
            page.bytes += PAGE_BYTES_PER_HIDDEN_TASK;
            continue;
        }
        Task *task = LIST_PUSH(ctx->arena, &reply->tasks);
        *task = task_view(ctx, task_get(ctx, last));
        if (request->edges)
            for (EdgeScan edge = graph_blockers(ctx, last);
                 task->blockers.len < LIMIT_LISTED_BLOCKERS && graph_scan_next(ctx, &edge);)
                *LIST_PUSH(ctx->arena, &task->blockers) = edge.task;
        page.bytes += (int64_t)(task->blocked_by.len + task->blockers.len) * PAGE_BYTES_PER_EDGE;
        /*
         * The page counts the bytes that were read, not those that are sent, so that a brief page takes no
         * longer than a full one.
         */
        page_add(&page, &TASK_TYPE, task);
        task->spec.env = (PairList){0};
        task->spec.follow_up = NULL;
        task->code.barred = (PairList){0};
        task->feedback = NULL;
        if (request->brief)
            task->spec.description = task->spec.command = task->spec.metadata = task->end.result =
                task->end.errors = NULL;
    }
    return true;
}
