#include "broker/rules/tasks/review.h"

#include "base/text.h"
#include "broker/rules/mail/approval.h"
#include "broker/rules/tasks/followup.h"
#include "broker/rules/tasks/graph.h"
#include "broker/rules/tasks/plan.h"
#include "broker/rules/tasks/task_add.h"
#include "schemas/duties.h"
#include "schemas/names.h"

enum {
    /* The judge decides this many of a task's plans. The lead decides any later ones. */
    MAX_JUDGED_PLANS = 3,
    REVIEW_TEXT_BYTES = 65536,
};

static const char *subject_line(Context *ctx, const char *prefix, const char *subject)
{
    return arena_take(ctx->arena,
                      text_clip(arena_printf(ctx->arena, "%s: %s", prefix, subject), LIMIT_LINE_BYTES));
}

static const char *review_text(Context *ctx, const Task *review)
{
    g_autoptr(GString) text = g_string_new(review->end.result);
    LIST_EACH (finding, review->end.findings)
        g_string_append_printf(text, "\n- %s%s%s: %s", enum_name(&RANK_TYPE, finding->severity),
                               finding->file ? ", " : "", finding->file ? finding->file : "", finding->text);
    return g_strstrip(arena_take(ctx->arena, text_clip(text->str, REVIEW_TEXT_BYTES)));
}

/* Returns the first review of the series of rounds that this review belongs to. */
static const Task *first_round(Context *ctx, const Task *review)
{
    /*
     * A later round's parent is the task that made the changes, and that task's parent is the earlier review.
     */
    while (review->parent && task_get(ctx, review->parent)->parent &&
           task_get(ctx, task_get(ctx, review->parent)->parent)->spec.review)
        review = task_get(ctx, task_get(ctx, review->parent)->parent);
    return review;
}

/* Adds a task that makes the requested changes, and another review after it. Returns false on failure. */
static bool add_round(Context *ctx, const Task *review)
{
    ReviewTerms *terms = (void *)arena_copy(ctx->arena, review->spec.review, sizeof *terms);
    const Task *first = first_round(ctx, review);
    const Member *author =
        terms->fixer || terms->fixer_role ? NULL : ctx->hooks->find_author(ctx, review->code.sources);
    NewTask fix = {.spec = {
                       .subject = subject_line(ctx, "Make the changes", first->spec.subject),
                       .description = terms->fix,
                       .assignee = author ? author->spec.name : terms->fixer,
                       .role = terms->fixer_role,
                       .paths = first->parent ? task_get(ctx, first->parent)->spec.paths : (TextList){0},
                       .escalates = review->spec.escalates,
                   }};
    NewTask next_review = {.spec = review->spec};
    terms->rounds--;
    next_review.spec.key = NULL;
    next_review.spec.optional = false;
    next_review.spec.subject = subject_line(ctx, "Once more", first->spec.subject);
    next_review.spec.review = terms;
    *LIST_PUSH(ctx->arena, &next_review.blockers) = (Edge){.task = review->identity.id};
    const Task *fix_task =
        fix.spec.assignee || fix.spec.role ? followup_attach(ctx, review, fix, EDGE_AFTER, NULL) : NULL;
    return fix_task && followup_attach(ctx, fix_task, next_review, EDGE_AFTER, NULL);
}

static bool add_decision_task(Context *ctx, const Task *review, GError **error)
{
    const char *verdict = review->end.verdict ? enum_name(&VERDICT_TYPE, review->end.verdict) : "no verdict";
    const char *text = review_text(ctx, review);
    NewTask decision = {.spec = {.subject = subject_line(ctx, "Decide after the review",
                                                         first_round(ctx, review)->spec.subject),
                                 .description = arena_printf(
                                     ctx->arena, "The review in task %" PRId64 " did not approve (%s).%s%s",
                                     review->identity.id, verdict, *text ? "\n\n" : "", text),
                                 .duty = DUTY_DECISION}};
    return followup_attach(ctx, review, decision, EDGE_AFTER_END, error) != NULL;
}

static void apply_plan_verdict(Context *ctx, const Task *task)
{
    Approval *plan = approval_get(ctx, task->judged);
    bool approves = task->end.verdict == VERDICT_APPROVE;
    if (plan->state != APPROVAL_OPEN || (!approves && task->end.verdict != VERDICT_REQUEST_CHANGES))
        return;
    plan->feedback = arena_printf(ctx->arena, "%s decided: %s", task->owner ? task->owner : LEAD_NAME,
                                  review_text(ctx, task));
    approval_set_state(ctx, plan, approves ? APPROVAL_APPROVED : APPROVAL_REJECTED);
    plan_decide(ctx, plan);
}

void review_mark_objection(Context *ctx, Task *task)
{
    ctx->team->alarms += !task->objects;
    task->objects = true;
    graph_propagate(ctx, task);
}

void review_conclude(Context *ctx, Task *task)
{
    static const ReviewTerms HALTING_TERMS = {.halts = true};
    const ReviewTerms *terms = task->spec.review;
    if (task->judged)
        apply_plan_verdict(ctx, task);
    /* A verdict that does not approve blocks the merge, even if the task was not meant to be a review. */
    if (!terms && task->end.verdict && ctx->team->has_code && !task->judged && !task->spec.follow_up)
        terms = &HALTING_TERMS;
    if (!terms || task->end.verdict == VERDICT_APPROVE)
        return;
    bool may_add_round = task->end.verdict == VERDICT_REQUEST_CHANGES && terms->rounds;
    if (!terms->halts && ((may_add_round && add_round(ctx, task)) || add_decision_task(ctx, task, NULL)))
        return;
    review_mark_objection(ctx, task);
}

bool review_refer_objection(Context *ctx, const Task *task, GError **error)
{
    SCAN_EACH (scan, ctx->store, graph_dependents(ctx, task->identity.id)) {
        const Task *next = task_get(ctx, key_last_number(&scan.key));
        if (next->parent == task->identity.id && next->spec.duty == DUTY_DECISION)
            return true;
    }
    return add_decision_task(ctx, task, error);
}

const Task *review_guard_of(Context *ctx, const Task *task)
{
    GHashTable *seen = context_new_set(ctx);
    IntList reached = {0};
    *LIST_PUSH(ctx->arena, &reached) = task->identity.id;
    for (size_t i = 0; i < reached.len; i++) {
        IntList unmet = graph_unmet_blockers(ctx, reached.items[i]);
        LIST_EACH (id, unmet) {
            const Task *obstacle = task_get(ctx, *id);
            if (obstacle->spec.review || obstacle->objects || task_is_question(&obstacle->spec))
                return obstacle;
            if (g_hash_table_add(seen, GINT_TO_POINTER(*id)))
                *LIST_PUSH(ctx->arena, &reached) = *id;
        }
    }
    return NULL;
}

bool review_add_for_work(Context *ctx, const Task *work, const ReviewOrder *order, GError **error)
{
    NewTask review = {.spec = {.subject = subject_line(ctx, "Review", work->spec.subject),
                               .description = order->description,
                               .assignee = order->assignee,
                               .role = order->role,
                               .review = order->terms,
                               .escalates = work->spec.escalates}};
    return followup_attach(ctx, work, review, EDGE_AFTER, error) != NULL;
}

void review_add_for_plan(Context *ctx, const Approval *plan)
{
    const char *name = ctx->team->spec.plan_judge;
    const Member *member = name ? member_find(ctx, name, NULL) : NULL;
    if (!member || member->id == plan->member || member_has_ended(member) ||
        plan->revision.value > MAX_JUDGED_PLANS)
        return;
    const Task *planned = task_get(ctx, plan->task);
    const char *prefix = arena_printf(ctx->arena, "Judge the plan for task %" PRId64, plan->task);
    NewTask task = {.spec = {.subject = subject_line(ctx, prefix, planned->spec.subject),
                             .description = plan->text,
                             .assignee = member->spec.name,
                             .duty = DUTY_JUDGE,
                             .discards = true}};
    if (task_add_derived(ctx, task, NULL))
        task_get(ctx, ctx->team->counts.tasks)->judged = plan->id;
}
