/* These rules say how the lead may change any task, and how a worker may change its own. */
#include "broker/rules/core/handlers.h"
#include "broker/rules/core/identity.h"
#include "broker/rules/mail/correction.h"
#include "broker/rules/tasks/claim.h"
#include "broker/rules/tasks/contest.h"
#include "broker/rules/tasks/cycle.h"
#include "broker/rules/tasks/graph.h"
#include "broker/rules/tasks/lane.h"
#include "broker/rules/tasks/review.h"
#include "broker/rules/tasks/task.h"
#include "broker/rules/tasks/task_add.h"
#include "schemas/names.h"

static bool refuse_for_status(const Task *task, const char *consequence, GError **error)
{
    return fail(error, ERROR_CONFLICT, "task %" PRId64 " is %s%s", task->identity.id,
                enum_name(&TASK_STATUS_TYPE, task->status), consequence);
}

static bool is_own_unclaimed(const Context *ctx, const Task *task)
{
    return task->creator == ctx->self->id && task->status == TASK_PENDING;
}

static bool check_may_edit(const Context *ctx, const Task *task, GError **error)
{
    return !ctx->self || is_own_unclaimed(ctx, task) ||
           fail(error, ERROR_FORBIDDEN,
                "a worker may change only unclaimed tasks that it created, and task %" PRId64 " is not one",
                task->identity.id);
}

static bool check_may_wait(Context *ctx, int64_t id, GError **error)
{
    const Task *waiter = task_find(ctx, id, error);
    if (!waiter || !check_may_edit(ctx, waiter, error))
        return false;
    return (waiter->status != TASK_IN_PROGRESS && waiter->status != TASK_COMPLETED) ||
           refuse_for_status(waiter, ", so it is too late for it to wait", error);
}

static bool link_all(Context *ctx, IntList waiters, IntList blockers, GError **error)
{
    LIST_EACH (blocker, blockers)
        if (!task_find(ctx, *blocker, error))
            return false;
    LIST_EACH (waiter, waiters)
        if (blockers.len && !check_may_wait(ctx, *waiter, error))
            return false;
    if (!graph_check_edges(ctx, waiters, blockers, error))
        return false;
    LIST_EACH (waiter, waiters)
        LIST_EACH (blocker, blockers)
            graph_link(ctx, *waiter, task_get(ctx, *blocker), EDGE_AFTER);
    return true;
}

static bool add_edges(Context *ctx, const TaskUpdate *request, GError **error)
{
    IntList this_task = {&(int64_t){request->task}, 1, 1};
    return link_all(ctx, this_task, request->add_blocked_by, error) &&
           link_all(ctx, request->add_blocks, this_task, error);
}

static bool reassign(Context *ctx, Task *task, const char *owner, GError **error)
{
    const char *holder = task->holder ? task->owner : NULL;
    if (holder && *owner && !name_equal(owner, holder)) {
        claim_revoke(ctx, task);
        task_requeue(ctx, task, "the lead gave it to another member");
        holder = NULL;
    }
    if (!task_assign(ctx, task, owner, error))
        return false;
    task->owner = holder ? holder : task->owner;
    return true;
}

static bool edit_fields(Context *ctx, Task *task, const TaskUpdate *request, const char *owner,
                        GError **error)
{
    if (!owner && !request->subject && !request->description && !request->priority.set)
        return true;
    if (request->subject && !*request->subject)
        return fail(error, ERROR_INVALID, "the subject is empty");
    if (!check_may_edit(ctx, task, error) || (owner && !reassign(ctx, task, owner, error)))
        return false;
    lane_leave(ctx, task);
    task->spec.subject = request->subject ? request->subject : task->spec.subject;
    task->spec.description = request->description ? request->description : task->spec.description;
    task->spec.priority = request->priority.set ? request->priority.value : task->spec.priority;
    task_reconsider(ctx, task->identity.id);
    return true;
}

static bool has_result(const TaskResult *end)
{
    return end->result || end->error || end->verdict || end->findings.len || end->winner;
}

/*
 * Only a person may complete a task that waits for a review or a gate, because its dependents would then skip
 * that guard.
 */
static bool check_may_skip(Context *ctx, const Task *task, GError **error)
{
    bool is_person = ctx->caller.caller == CALLER_LEAD && !ctx->caller.patron;
    const Task *guard = is_person ? NULL : review_guard_of(ctx, task);
    return !guard || fail(error, ERROR_FORBIDDEN,
                          "task %" PRId64 " waits for task %" PRId64
                          ", which guards the work, so only a person may complete it now",
                          task->identity.id, guard->identity.id);
}

static bool change_status_as_lead(Context *ctx, Task *task, const TaskUpdate *request, GError **error)
{
    TaskStatus status = request->status;
    /*
     * The lead cannot hold a claim, so `in_progress` from the lead means that the task's owner should take
     * it.
     */
    if (status == TASK_IN_PROGRESS && task->status != status && !task->assignee_id)
        return fail(error, ERROR_INVALID, "only a worker claims a task; give it an owner instead");
    if (status == TASK_IN_PROGRESS)
        status = task->status == status ? status : TASK_PENDING;
    if (status == TASK_COMPLETED && !check_may_skip(ctx, task, error))
        return false;
    bool changes_status = status && status != task->status;
    if (changes_status)
        claim_revoke(ctx, task);
    if (status == TASK_COMPLETED)
        task->end.error = NULL;
    task_merge_result(task, &request->end);
    if (status == TASK_COMPLETED && !contest_check_pick(ctx, task, error))
        return false;
    if (changes_status && status == TASK_PENDING)
        task_reopen(ctx, task);
    else if (changes_status)
        task_end(ctx, task, status);
    return true;
}

static bool update_held_task(Context *ctx, Task *task, const TaskUpdate *request, GError **error)
{
    if (request->status == TASK_CANCELLED || request->status == TASK_DEFERRED)
        return fail(error, ERROR_FORBIDDEN,
                    "only the lead cancels or defers a claimed task; you may fail it");
    if (request->status == TASK_COMPLETED && ctx->self->claim.phase != PHASE_WORK)
        return fail(error, ERROR_FORBIDDEN,
                    "task %" PRId64 " cannot complete before the lead approves its plan", task->identity.id);
    if (request->status == TASK_COMPLETED && correction_is_unread(ctx, ctx->self))
        return fail(error, ERROR_CONFLICT,
                    "task %" PRId64 " cannot complete yet, as you have an unread message from the lead. Read "
                    "it with ReadInbox, act on it, and complete the task again. If ReadInbox has nothing, "
                    "end your turn: the task stays yours, and you get another",
                    task->identity.id);
    task_merge_result(task, &request->end);
    if (request->status == TASK_COMPLETED && (task->spec.review || task->judged) && !task->end.verdict)
        return fail(error, ERROR_INVALID,
                    "task %" PRId64 " is a review, so it needs a `verdict`: approve, request_changes or "
                    "needs_discussion",
                    task->identity.id);
    if (request->status == TASK_COMPLETED && !contest_check_pick(ctx, task, error))
        return false;
    if (!request->status || request->status == TASK_IN_PROGRESS)
        return true;
    /* The worker's turn goes on, and it gets no other task until the turn ends. */
    ctx->self->activity = ACTIVITY_BUSY;
    if (request->status == TASK_COMPLETED)
        claim_complete(ctx, task);
    else if (request->status == TASK_FAILED)
        claim_report_failure(ctx, task);
    else
        claim_lose(ctx, task, "it gave the task back");
    /* Another member may take the task now, so the rest of this turn is fenced. */
    if (task->status == TASK_PENDING)
        ctx->self->revoked = task->fence;
    return true;
}

/*
 * Makes the task's dependents wait for the task's unmet blockers, so that waiving the task skips no gate or
 * review.
 */
static void pass_on_blockers(Context *ctx, int64_t task)
{
    IntList unmet = graph_unmet_blockers(ctx, task, SIZE_MAX);
    for (EdgeScan edge = graph_dependents(ctx, task); unmet.len && graph_scan_next(ctx, &edge);) {
        int64_t waiter = edge.task;
        TaskStatus status = task_get(ctx, waiter)->status;
        if (status == TASK_IN_PROGRESS || status == TASK_COMPLETED)
            continue;
        bool needs_success = graph_edge(ctx, waiter, task) == EDGE_AFTER;
        LIST_EACH (id, unmet)
            graph_link(ctx, waiter, task_get(ctx, *id),
                       needs_success ? graph_edge(ctx, task, *id) : EDGE_AFTER_END);
    }
}

/*
 * Completes a task that is not needed, so that its dependents can run. Its pending follow-ups, such as a
 * review, are waived too.
 */
static void waive(Context *ctx, Task *task, const char *why)
{
    task->end.result = arena_printf(ctx->arena, "%s found that this is not needed.%s%s", ctx->self->spec.name,
                                    why ? " " : "", why ? why : "");
    task->spec.review = NULL;
    pass_on_blockers(ctx, task->identity.id);
    task_end(ctx, task, TASK_COMPLETED);
    EDGE_EACH (edge, ctx, graph_dependents(ctx, task->identity.id)) {
        Task *next = task_get(ctx, edge.task);
        if (next->parent == task->identity.id && next->status == TASK_PENDING)
            waive(ctx, next, NULL);
    }
}

static bool may_waive(Context *ctx, const Task *task)
{
    int64_t held_id = ctx->self->claim.task;
    bool is_own_followup = ctx->team->has_code && task->parent == held_id && is_own_unclaimed(ctx, task);
    return held_id && task->status == TASK_PENDING && !task->spec.duty && !task->spec.picks_one &&
           graph_edge(ctx, task->identity.id, held_id) && (task->spec.optional || is_own_followup);
}

static bool update_as_worker(Context *ctx, Task *task, const TaskUpdate *request, GError **error)
{
    const Member *self = ctx->self;
    bool holds_task = task->holder == self->id;
    /* Models also claim a task by naming themselves its owner. */
    bool names_self = name_equal(request->owner, self->spec.name) &&
                      (request->status == TASK_IN_PROGRESS || !is_own_unclaimed(ctx, task));
    if (!edit_fields(ctx, task, request, names_self ? NULL : request->owner, error) ||
        !add_edges(ctx, request, error))
        return false;
    if (holds_task)
        return update_held_task(ctx, task, request, error);
    if (request->status == TASK_IN_PROGRESS || (names_self && !request->status))
        return claim_by_request(ctx, task, request->fence, error);
    if (request->status == TASK_CANCELLED && may_waive(ctx, task)) {
        waive(ctx, task, request->end.result);
        return true;
    }
    if (request->status == TASK_CANCELLED && is_own_unclaimed(ctx, task)) {
        task_end(ctx, task, TASK_CANCELLED);
        return true;
    }
    return (!request->status && !has_result(&request->end)) ||
           fail(error, ERROR_FORBIDDEN,
                "you do not hold task %" PRId64 "; a worker settles only what it holds", task->identity.id);
}

static bool update_as_lead(Context *ctx, Task *task, const TaskUpdate *request, GError **error)
{
    return edit_fields(ctx, task, request, request->owner, error) &&
           change_status_as_lead(ctx, task, request, error) && add_edges(ctx, request, error);
}

HANDLER(task_update, TaskUpdate, Task)
{
    Task *task = fence_check(ctx, request->fence, error) ? task_find(ctx, request->task, error) : NULL;
    if (!task)
        return false;
    if (task->status == TASK_COMPLETED)
        return refuse_for_status(task, ", which is final", error);
    TaskStatus before = task->status;
    if (!(ctx->self ? update_as_worker : update_as_lead)(ctx, task, request, error))
        return false;
    record_changed(ctx, task);
    if (task->status == before)
        event_add(ctx,
                  (Event){.type = EVENT_TASK_UPDATED, .task = request->task, .text = task->spec.subject});
    team_settle(ctx);
    *reply = task_view(ctx, task);
    return true;
}
