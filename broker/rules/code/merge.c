#include "broker/rules/code/merge.h"

#include "broker/rules/code/comment.h"
#include "broker/rules/core/handlers.h"
#include "broker/rules/mail/mail.h"
#include "broker/rules/members/spawn.h"
#include "broker/rules/tasks/claim.h"
#include "broker/rules/tasks/cycle.h"
#include "broker/rules/tasks/fix.h"
#include "broker/rules/tasks/graph.h"
#include "broker/rules/tasks/review.h"
#include "broker/rules/tasks/task.h"
#include "broker/rules/tasks/task_add.h"
#include "broker/rules/teams/archive.h"
#include "schemas/duties.h"
#include "schemas/names.h"

enum {
    MAX_CONFLICTS = 3,
};

static Task *add_resolve_task(Context *ctx, const Task *task, const char *resolver, const char *conflict)
{
    NewTask resolve_task = {
        .spec = {
            .subject = arena_printf(ctx->arena, "Resolve the merge conflict before task %" PRId64,
                                    task->identity.id),
            .description = conflict,
            .assignee = resolver,
            .duty = DUTY_RESOLVE,
            .escalates = ctx->team->spec.one_run,
        }};
    EDGE_EACH (edge, ctx, graph_blockers(ctx, task->identity.id))
        *LIST_PUSH(ctx->arena, &resolve_task.blockers) = (Edge){EDGE_AFTER_END, .task = edge.task};
    if (!task_add_derived(ctx, resolve_task, NULL))
        return NULL;
    Task *added = task_get(ctx, ctx->team->counts.tasks);
    added->code.target = task->code.target;
    added->code.unplanned = true;
    return added;
}

void merge_on_conflict(Context *ctx, Task *task, const char *conflict, IntList authors)
{
    const Task *work = authors.len ? work_find(ctx, authors.items[0]) : NULL;
    work = work ? work : work_latest(ctx, task->code.sources);
    event_add(ctx, (Event){.type = EVENT_TASK_CONFLICTED, .task = task->identity.id, .text = conflict});
    const Task *resolve_task = ++task->code.conflicts <= MAX_CONFLICTS && work
                                   ? add_resolve_task(ctx, task, work->owner, conflict)
                                   : NULL;
    if (!resolve_task) {
        task->end.error = conflict;
        task_end(ctx, task, TASK_FAILED);
        return;
    }
    /* The task's own work never began, so this claim does not count as an attempt. */
    task->attempts--;
    task_requeue(ctx, task, conflict);
    graph_link(ctx, task->identity.id, resolve_task, EDGE_AFTER);
}

static const Member *find_merger(Context *ctx)
{
    for (int64_t id = 1; id <= ctx->team->members; id++)
        if (member_get(ctx, id)->spec.merges && !member_has_ended(member_get(ctx, id)))
            return member_get(ctx, id);
    return NULL;
}

/* A merge waits for every review, question and judge, except one that the lead has explicitly cancelled. */
static bool must_precede_merge(const Context *ctx, const Task *task)
{
    if (task->status == TASK_CANCELLED && !task->swept)
        return false;
    if (task->spec.competes)
        return task->won;
    return task->commit || task->spec.review || task->spec.picks_one || task_is_question(&task->spec) ||
           (ctx->team->spec.one_run && (task->status == TASK_PENDING || task->status == TASK_IN_PROGRESS));
}

/*
 * A task that was not a review may still object. Such a task has completed, so the team could never merge
 * unless the lead is asked to decide.
 */
static bool is_objection_outside_review(const Task *task)
{
    return task->objects && !task->spec.review;
}

void merge_visit_open_task(Context *ctx, const Key *row, int64_t subject)
{
    const Task *task = task_get(ctx, key_last_number(row));
    if (task->identity.id < subject && must_precede_merge(ctx, task))
        graph_link(ctx, subject, task, EDGE_AFTER);
}

static Task *add_merge(Context *ctx, const Member *merger, GError **error)
{
    NewTask merge = {.spec = duty_task(DUTY_MERGE, merger->spec.name)};
    NOTABLE_EACH (task, ctx) {
        int64_t id = task->identity.id;
        if (task->spec.duty == DUTY_MERGE && task->status != TASK_COMPLETED) {
            claim_revoke(ctx, task);
            task->swept = false;
            task->end.error = "a later merge has taken its place";
            task_end(ctx, task, TASK_CANCELLED);
        } else if (is_objection_outside_review(task)) {
            if (!review_refer_objection(ctx, task, error))
                return NULL;
            *LIST_PUSH(ctx->arena, &merge.blockers) = (Edge){EDGE_AFTER_END, .task = id};
        } else if (must_precede_merge(ctx, task)) {
            *LIST_PUSH(ctx->arena, &merge.blockers) = (Edge){.task = id};
        }
    }
    if (!task_add_derived(ctx, merge, error))
        return NULL;
    Task *added = task_get(ctx, ctx->team->counts.tasks);
    for (TaskStatus status = TASK_PENDING; ctx->team->spec.one_run && status <= TASK_IN_PROGRESS; status++)
        walk_rows(ctx, WALK_PRECEDE_MERGE, tasks_with_status(ctx, status).prefix, added->identity.id);
    return added;
}

static const Task *latest_merge(Context *ctx)
{
    const Task *latest = NULL;
    NOTABLE_EACH (task, ctx)
        latest = task->spec.duty == DUTY_MERGE ? task : latest;
    return latest;
}

/* Makes the run's merge wait for this work too, or adds another merge after one that has begun. */
static bool include_in_merge(Context *ctx, const Task *work, GError **error)
{
    const Task *last_merge = latest_merge(ctx);
    if (!last_merge)
        return true;
    int64_t merge = last_merge->identity.id, id = work->identity.id;
    if (last_merge->status != TASK_IN_PROGRESS && last_merge->status != TASK_COMPLETED &&
        graph_check_edges(ctx, (IntList){&merge, 1, 1}, (IntList){&id, 1, 1}, NULL)) {
        graph_link(ctx, merge, work, EDGE_AFTER);
        return true;
    }
    NewTask next_merge = {.spec = duty_task(DUTY_MERGE, last_merge->spec.assignee)};
    *LIST_PUSH(ctx->arena, &next_merge.blockers) = (Edge){.task = merge};
    *LIST_PUSH(ctx->arena, &next_merge.blockers) = (Edge){.task = id};
    return task_add_derived(ctx, next_merge, error);
}

static bool is_yet_to_run(const Task *task)
{
    return task->status == TASK_PENDING || task->status == TASK_DEFERRED;
}

/* Makes a task that the lead has added start from all the work so far. */
static void start_from_all_work(Context *ctx, Task *task, int64_t first_new, int64_t target)
{
    const Task *latest = work_latest(ctx, (IntList){0});
    task->code.target = target;
    record_changed(ctx, task);
    if (latest && ctx->team->spec.one_run && !task->spec.command && !task->assignee_id && !task->spec.role)
        task_assign(ctx, task, latest->owner, NULL);
    IntList notable = tasks_notable(ctx);
    for (size_t i = notable.len; i; i--) {
        int64_t id = notable.items[i - 1];
        const Task *earlier = task_get(ctx, id);
        if (id >= first_new || (!task_passes_on_commits(earlier) && !earlier->spec.picks_one))
            continue;
        graph_try_link(ctx, task->identity.id, earlier, EDGE_AFTER);
        if (!task->fix.origin && task->assignee_id && work_find(ctx, id) &&
            name_equal(earlier->owner, task->spec.assignee))
            work_continue(ctx, task, earlier);
    }
}

/* A review of all the work that has yet to run waits for the new tasks, which then need no review of their
 * own. */
static void put_before_reviews(Context *ctx, int64_t first, int64_t last)
{
    IntList open = tasks_open_notable(ctx);
    LIST_EACH (id, open) {
        const Task *review = task_get(ctx, *id);
        if (!review->spec.review || !is_yet_to_run(review) || (review->parent && !review->fix.repeats) ||
            (*id >= first && *id <= last))
            continue;
        for (int64_t added = first; added <= last; added++)
            graph_try_link(ctx, *id, task_get(ctx, added), EDGE_AFTER_END);
    }
}

static bool is_target(Context *ctx, int64_t parcel)
{
    return parcel <= ctx->team->code.parcels && parcel_get(ctx, parcel)->kind == PARCEL_TARGET;
}

bool merge_extend(Context *ctx, const TeamResume *request, int64_t first, GError **error)
{
    int64_t target = request->target;
    if (target && !is_target(ctx, target))
        return fail(error, ERROR_INVALID, "parcel %" PRId64 " is not a target that the lead uploaded",
                    target);
    const Member *merger = ctx->team->spec.one_run ? find_merger(ctx) : NULL;
    /*
     * If the last merge included the user's branch and did not complete, the new work must start from that
     * branch too.
     */
    const Task *last_merge = merger ? latest_merge(ctx) : NULL;
    if (!target && last_merge && last_merge->status != TASK_COMPLETED)
        target = last_merge->code.target;
    for (int64_t id = first; merger && id <= ctx->team->counts.tasks; id++)
        start_from_all_work(ctx, task_get(ctx, id), first, target);
    int64_t first_fix = ctx->team->counts.tasks + 1;
    if (!comments_hand_out(ctx, request->comments, request->to, error))
        return false;
    int64_t last = ctx->team->counts.tasks;
    for (int64_t id = first_fix; id <= last; id++)
        start_from_all_work(ctx, task_get(ctx, id), first, target);
    if (!merger)
        return true;
    reviews_go_on(ctx, first <= last);
    if (first > last)
        return true;
    put_before_reviews(ctx, first, last);
    Task *merge = add_merge(ctx, merger, error);
    if (merge)
        merge->code.target = target;
    return merge != NULL;
}

HANDLER(team_merge, TeamMerge, TeamView)
{
    Team *team = ctx->team;
    Outcome earlier_outcome = team->outcome;
    if (!team->has_code)
        return fail(error, ERROR_CONFLICT, "team %s has nothing to merge, as no member has had a worktree",
                    team->spec.name);
    if ((request->target && !is_target(ctx, request->target)) || !request->merger->merges)
        return fail(error, ERROR_INVALID, "a merge needs a member that merges, and no target but the lead's");
    if (team->state == TEAM_ARCHIVED && request->host_key && request->host_name) {
        if (!team_reopen(ctx, request->host_key, request->host_name, error))
            return false;
        team->merging_after = earlier_outcome;
    }
    if (team->state != TEAM_RUNNING)
        return fail(error, ERROR_CONFLICT, "team %s is stopping; merge once it has stopped", team->spec.name);
    const Member *merger = find_merger(ctx);
    if (!merger && !(merger = member_declare(ctx, request->merger, error)))
        return false;
    Task *merge = add_merge(ctx, merger, error);
    if (!merge)
        return false;
    merge->code.target = request->target;
    team_settle(ctx);
    *reply = team_view(ctx, team);
    return true;
}

typedef LIST_OF(ReviewOrder) Reviewers;

/*
 * Whether the review is certain to run. A worker may waive an optional review, and the review of a task that
 * is not done yet.
 */
static bool is_certain_review(Context *ctx, const Task *task)
{
    return task->spec.review && !task->spec.optional &&
           (!task->parent || task->fix.repeats || task_get(ctx, task->parent)->status == TASK_COMPLETED);
}

/* The nearest reviews that depend on the work, and so will see its commits. */
static IntList reviews_ahead(Context *ctx, const Task *work)
{
    GHashTable *seen = context_new_set(ctx);
    IntList reached = {0}, reviews = {0};
    *LIST_PUSH(ctx->arena, &reached) = work->identity.id;
    for (size_t i = 0; i < reached.len; i++) {
        EDGE_EACH (edge, ctx, graph_dependents(ctx, reached.items[i])) {
            int64_t id = edge.task;
            const Task *next = task_get(ctx, id);
            /* The work itself has succeeded, so any edge from it will do. */
            if (!is_yet_to_run(next) || (i && graph_edge(ctx, id, reached.items[i]) != EDGE_AFTER) ||
                !g_hash_table_add(seen, GINT_TO_POINTER(id)))
                continue;
            IntList *list = is_certain_review(ctx, next) ? &reviews : &reached;
            *LIST_PUSH(ctx->arena, list) = id;
        }
    }
    return reviews;
}

/*
 * If the blueprint uses a reviewer several times, its last review is the one to repeat, as that is nearest to
 * the merge.
 */
static void add_reviewer(Context *ctx, Reviewers *reviewers, ReviewOrder order)
{
    LIST_EACH (known, *reviewers) {
        if (g_strcmp0(known->assignee, order.assignee) == 0 && g_strcmp0(known->role, order.role) == 0) {
            *known = order;
            return;
        }
    }
    *LIST_PUSH(ctx->arena, reviewers) = order;
}

/* The blueprint's own tasks are those with a lower id than its merge. */
static Reviewers reviewers_of_blueprint(Context *ctx)
{
    Reviewers reviewers = {0};
    NOTABLE_EACH (task, ctx) {
        const TaskSpec *spec = &task->spec;
        if (spec->duty == DUTY_MERGE)
            break;
        if (spec->review && (task->status != TASK_CANCELLED || task->swept))
            add_reviewer(ctx, &reviewers,
                         (ReviewOrder){spec->assignee, spec->role, spec->description, spec->review});
        if (spec->follow_up && spec->follow_up->review)
            add_reviewer(ctx, &reviewers, *spec->follow_up->review);
    }
    return reviewers;
}

static bool arrange_reviews(Context *ctx, const Task *work, GError **error)
{
    IntList ahead = reviews_ahead(ctx, work);
    /* A reviewer is told only of the tasks that it waits for directly. */
    LIST_EACH (review, ahead)
        graph_link(ctx, *review, work, EDGE_AFTER);
    Reviewers reviewers = ahead.len ? (Reviewers){0} : reviewers_of_blueprint(ctx);
    LIST_EACH (order, reviewers)
        if (!review_add_for_work(ctx, work, order, error))
            return false;
    return true;
}

static void bar_merge(Context *ctx, Task *task, GError *error)
{
    const char *notice =
        arena_printf(ctx->arena, "The work of task %" PRId64 " cannot be merged as reviewed: %s",
                     task->identity.id, error->message);
    g_error_free(error);
    mail_notify_lead(ctx, notice);
    review_mark_objection(ctx, task);
}

static bool must_test_again(Context *ctx, const Task *test, const Task *fix)
{
    bool has_run = test->status == TASK_IN_PROGRESS || (test->status == TASK_COMPLETED && test->attempts);
    return has_run && !name_equal(test->owner, fix->owner) &&
           (test->spec.retest == RETEST_ALWAYS || !team_charter(ctx)->gates.len);
}

/* Makes the latest round of each test wait for the fix. If that round has begun, another one is added. */
static void arrange_tests(Context *ctx, const Task *fix)
{
    GHashTable *repeated = context_new_set(ctx);
    IntList reviews = reviews_ahead(ctx, fix), notable = tasks_notable(ctx);
    for (size_t i = notable.len; i; i--) {
        int64_t id = notable.items[i - 1];
        const Task *test = task_get(ctx, id);
        g_hash_table_add(repeated, GINT_TO_POINTER(test->fix.repeats));
        if (!test->spec.retest || g_hash_table_contains(repeated, GINT_TO_POINTER(id)))
            continue;
        if (is_yet_to_run(test))
            graph_try_link(ctx, id, fix, EDGE_AFTER);
        Task *again = must_test_again(ctx, test, fix) ? round_repeat(ctx, test, fix) : NULL;
        if (!again)
            continue;
        /* Otherwise two tests could go on for ever, each sending back the other's fix. */
        if (fix->fix.cause)
            again->tries.failures = test->tries.failures;
        LIST_EACH (review, reviews)
            graph_try_link(ctx, *review, again, EDGE_AFTER);
    }
}

/* The tests and reviews that were added for one fix wait for the other open fixes, and so cover them all. */
static void wait_for_other_fixes(Context *ctx, int64_t first_added)
{
    IntList open = tasks_open_notable(ctx);
    for (int64_t id = first_added; id <= ctx->team->counts.tasks; id++)
        LIST_EACH (other, open)
            if (task_get(ctx, *other)->fix.origin)
                graph_try_link(ctx, id, task_get(ctx, *other), EDGE_AFTER_END);
}

void merge_add_unplanned(Context *ctx, Task *task)
{
    if (!task->commit || !ctx->team->spec.one_run || task->spec.review)
        return;
    int64_t first_added = ctx->team->counts.tasks + 1;
    GError *error = NULL;
    if (task->code.unplanned &&
        !(include_in_merge(ctx, task, &error) && arrange_reviews(ctx, task, &error))) {
        bar_merge(ctx, task, error);
    } else if (task->fix.origin) {
        arrange_tests(ctx, task);
        wait_for_other_fixes(ctx, first_added);
    }
}
