#include "broker/rules/unplanned.h"

#include "broker/rules/graph.h"
#include "broker/rules/mail.h"
#include "broker/rules/merge.h"
#include "broker/rules/review.h"
#include "broker/rules/task.h"

typedef LIST_OF(ReviewOrder) Reviewers;

static bool is_to_come(const Task *task)
{
    return task->status == TASK_PENDING || task->status == TASK_DEFERRED;
}

/* A worker may waive an optional review, and that of a task which has yet to be done. */
static bool is_sure_review(Context *ctx, const Task *task)
{
    return task->spec.review && !task->spec.optional &&
           (!task->parent || task_get(ctx, task->parent)->status == TASK_COMPLETED);
}

/* The nearest that will start from the work. */
static IntList reviews_ahead(Context *ctx, const Task *work)
{
    GHashTable *seen = context_new_set(ctx);
    IntList reached = {0}, reviews = {0};
    *LIST_PUSH(ctx->arena, &reached) = work->identity.id;
    for (size_t i = 0; i < reached.len; i++) {
        SCAN_EACH (scan, ctx->store, graph_dependents(ctx, reached.items[i])) {
            int64_t id = key_last_number(&scan.key);
            const Task *next = task_get(ctx, id);
            if (!is_to_come(next) || graph_edge(ctx, id, reached.items[i]) != EDGE_AFTER ||
                !g_hash_table_add(seen, GINT_TO_POINTER(id)))
                continue;
            IntList *list = is_sure_review(ctx, next) ? &reviews : &reached;
            *LIST_PUSH(ctx->arena, list) = id;
        }
    }
    return reviews;
}

/* Of one reviewer's orders the last counts, as it is nearest to the merge. */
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

/* The blueprint's own tasks are those before its merge. */
static Reviewers reviewers_of_blueprint(Context *ctx)
{
    Reviewers reviewers = {0};
    for (int64_t id = 1; id <= ctx->team->counts.tasks && task_get(ctx, id)->spec.duty != DUTY_MERGE; id++) {
        const Task *task = task_get(ctx, id);
        const TaskSpec *spec = &task->spec;
        if (spec->review && (task->status != TASK_CANCELLED || task->swept))
            add_reviewer(ctx, &reviewers,
                         (ReviewOrder){spec->assignee, spec->role, spec->description, spec->review});
        if (spec->follow_up && spec->follow_up->review)
            add_reviewer(ctx, &reviewers, *spec->follow_up->review);
    }
    return reviewers;
}

static bool have_reviewed(Context *ctx, const Task *work, GError **error)
{
    IntList ahead = reviews_ahead(ctx, work);
    /* A reviewer is told only of the tasks that it waits for directly. */
    LIST_EACH (review, ahead)
        graph_link(ctx, *review, work, EDGE_AFTER);
    Reviewers reviewers = ahead.len ? (Reviewers){0} : reviewers_of_blueprint(ctx);
    LIST_EACH (order, reviewers)
        if (!review_order(ctx, work, order, error))
            return false;
    return true;
}

void unplanned_conclude(Context *ctx, Task *task)
{
    if (!task->unplanned || !task->commit || !ctx->team->spec.one_run || task->spec.review)
        return;
    GError *error = NULL;
    if (merge_take_in(ctx, task, &error) && have_reviewed(ctx, task, &error))
        return;
    const char *notice =
        arena_printf(ctx->arena, "The work of task %" PRId64 " cannot be merged as reviewed: %s",
                     task->identity.id, error->message);
    g_error_free(error);
    mail_notify_lead(ctx, notice);
    review_object(ctx, task);
}
