#include "broker/rules/tasks/review.h"

#include "base/text.h"
#include "broker/rules/mail/approval.h"
#include "broker/rules/tasks/fix.h"
#include "broker/rules/tasks/followup.h"
#include "broker/rules/tasks/graph.h"
#include "broker/rules/tasks/plan.h"
#include "broker/rules/tasks/task.h"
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

static const Task *first_round(Context *ctx, const Task *task)
{
    while (task->fix.repeats)
        task = task_get(ctx, task->fix.repeats);
    return task;
}

Task *round_repeat(Context *ctx, const Task *earlier, const Task *parent)
{
    const Task *first = first_round(ctx, earlier);
    NewTask next = {.spec = earlier->spec};
    next.spec.key = NULL;
    next.spec.optional = false;
    next.spec.subject = subject_line(ctx, "Once more", first->spec.subject);
    Task *added = followup_attach(ctx, parent, next, EDGE_AFTER, NULL);
    if (!added)
        return NULL;
    added->fix.repeats = earlier->identity.id;
    graph_share_inputs(ctx, added->identity.id, first);
    graph_try_link(ctx, added->identity.id, earlier, EDGE_AFTER_END);
    return added;
}

/* A finding of the rank `info` asks for nothing, so it starts no agent unless there are no others. */
static FixRemarkList remarks_of(Context *ctx, const Task *review)
{
    const TaskResult *end = &review->end;
    FixRemarkList remarks = {0};
    for (Rank least = RANK_MINOR; least <= RANK_INFO && !remarks.len; least++) {
        for (size_t i = 0; i < end->findings.len; i++) {
            const ReviewFinding *finding = &end->findings.items[i];
            if (finding->severity > least)
                continue;
            const char *heading = arena_printf(
                ctx->arena, "A finding of the review in task %" PRId64 " (%s)%s%s%s:", review->identity.id,
                enum_name(&RANK_TYPE, finding->severity), finding->file ? ", about " : "",
                finding->file ? finding->file : "",
                finding->line.set ? arena_printf(ctx->arena, ":%" PRId64, finding->line.value) : "");
            *LIST_PUSH(ctx->arena, &remarks) =
                (FixRemark){fix_quote(ctx, heading, finding->text),
                            .work = i < end->authors.len ? end->authors.items[i] : 0};
        }
    }
    if (!remarks.len)
        LIST_PUSH(ctx->arena, &remarks)->text = fix_quote(
            ctx,
            arena_printf(ctx->arena, "The review in task %" PRId64 " did not approve:", review->identity.id),
            end->result);
    return remarks;
}

/* Adds the fixes that the review asks for, if `with_fixes`, and then another review. NULL on failure. */
static const Task *add_round(Context *ctx, const Task *review, bool with_fixes)
{
    ReviewTerms *terms = (void *)arena_copy(ctx->arena, review->spec.review, sizeof *terms);
    FixOrder order = {.template.spec = {.subject = subject_line(ctx, "Make the changes",
                                                                first_round(ctx, review)->spec.subject),
                                        .description = terms->fix,
                                        .assignee = terms->fixer,
                                        .role = terms->fixer_role,
                                        .escalates = review->spec.escalates},
                      .cause = review};
    int64_t first_fix = ctx->team->counts.tasks + 1;
    if (with_fixes && !fixes_add(ctx, &order, remarks_of(ctx, review), NULL))
        return NULL;
    Task *next = round_repeat(ctx, review, with_fixes ? task_get(ctx, ctx->team->counts.tasks) : review);
    if (!next)
        return NULL;
    terms->rounds = MAX(terms->rounds - 1, 0);
    next->spec.review = terms;
    for (int64_t id = first_fix; id < next->identity.id; id++)
        graph_try_link(ctx, next->identity.id, task_get(ctx, id), EDGE_AFTER);
    return next;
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
    task_index_if_notable(ctx, task);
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
    if (!terms->halts &&
        ((may_add_round && add_round(ctx, task, true)) || add_decision_task(ctx, task, NULL)))
        return;
    review_mark_objection(ctx, task);
}

/* Returns the review that the task stands for, if the task keeps the run from going on. Otherwise NULL. */
static const Task *review_in_the_way(Context *ctx, const Task *task, bool has_new_work)
{
    bool is_undecided = task->spec.duty == DUTY_DECISION && task->parent && task->status == TASK_PENDING;
    const Task *review = task->objects                  ? task
                         : is_undecided && has_new_work ? task_get(ctx, task->parent)
                                                        : NULL;
    return review && review->spec.review ? review : NULL;
}

void reviews_go_on(Context *ctx, bool has_new_work)
{
    IntList notable = tasks_notable(ctx);
    LIST_EACH (id, notable) {
        Task *task = task_get(ctx, *id);
        const Task *review = review_in_the_way(ctx, task, has_new_work);
        if (!review)
            continue;
        /* Without findings, the lead's own words are a better guide than the verdict alone. */
        bool with_fixes = review->end.findings.len || (review->end.verdict && !has_new_work);
        const Task *next = add_round(ctx, review, with_fixes);
        if (!next && has_new_work)
            next = add_round(ctx, review, false);
        if (!next)
            continue;
        IntList waiters = graph_waiters(ctx, task);
        LIST_EACH (waiter, waiters)
            if (graph_is_join(*waiter) ||
                (task_get(ctx, *waiter)->status != TASK_COMPLETED && *waiter < next->identity.id))
                graph_try_link(ctx, *waiter, next, graph_edge(ctx, *waiter, *id));
        if (task->objects) {
            ctx->team->alarms--;
            task->objects = false;
            record_changed(ctx, task);
            graph_propagate(ctx, task);
        } else {
            task->end.result = "The lead asked for more changes, and for another review";
            task_end(ctx, task, TASK_COMPLETED);
        }
    }
}

bool review_refer_objection(Context *ctx, const Task *task, GError **error)
{
    EDGE_EACH (edge, ctx, graph_dependents(ctx, task->identity.id)) {
        const Task *next = task_get(ctx, edge.task);
        if (next->parent == task->identity.id && next->spec.duty == DUTY_DECISION)
            return true;
    }
    return add_decision_task(ctx, task, error);
}

const Task *review_guard_of(Context *ctx, const Task *task)
{
    /* Every guard is notable, so most large teams need no search. */
    if (!task_next_notable(ctx, 0))
        return NULL;
    GHashTable *seen = context_new_set(ctx);
    IntList reached = {0};
    *LIST_PUSH(ctx->arena, &reached) = task->identity.id;
    for (size_t i = 0; i < reached.len; i++) {
        IntList unmet = graph_unmet_blockers(ctx, reached.items[i], SIZE_MAX);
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
    const Task *added = followup_attach(ctx, work, review, EDGE_AFTER, error);
    if (added && work->fix.origin)
        graph_share_inputs(ctx, added->identity.id, task_get(ctx, work->fix.origin));
    return added != NULL;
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
