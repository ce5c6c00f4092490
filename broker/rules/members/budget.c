#include "broker/rules/members/budget.h"

#include "broker/rules/core/handlers.h"
#include "broker/rules/mail/approval.h"
#include "broker/rules/members/member.h"
#include "broker/rules/members/rate_limit.h"
#include "broker/rules/members/shutdown.h"
#include "broker/rules/tasks/claim.h"
#include "broker/rules/tasks/task.h"
#include "schemas/budget.h"

bool budget_check_answer(Context *ctx, const Approval *approval, const char *budget, GError **error)
{
    if (approval->question != QUESTION_PLAN && approval->question != QUESTION_BUDGET)
        return fail(error, ERROR_INVALID,
                    "a budget goes only with a plan, or with a question about a budget");
    for (int64_t id = 1; approval->scope == BUDGET_TEAM && id <= ctx->team->members; id++)
        if (!budget_check_countable(&ctx->team->spec, budget, &member_get(ctx, id)->spec, error))
            return false;
    return budget_check_individual(&ctx->team->spec, budget, &member_get(ctx, approval->member)->spec, error);
}

static Key allowance_key(Context *ctx, BudgetScope scope, int64_t subject)
{
    return TEAM_KEY(ctx, TABLE_ALLOWANCES, scope, subject);
}

/* The id of whoever owns a budget of this scope: the member, the task of the plan, or 0 for the team. */
static int64_t subject_of(BudgetScope scope, int64_t member, int64_t task)
{
    return scope == BUDGET_TEAM ? 0 : scope == BUDGET_MEMBER ? member : task;
}

static Approval *find_open_question(Context *ctx, BudgetScope scope, int64_t subject)
{
    if (!ctx->team->open_approvals)
        return NULL;
    const Allowance *allowance = record_find(ctx, allowance_key(ctx, scope, subject), &ALLOWANCE_TYPE);
    Approval *approval = allowance && allowance->approval ? approval_get(ctx, allowance->approval) : NULL;
    return approval && approval->state == APPROVAL_OPEN ? approval : NULL;
}

const Approval *budget_question_for(Context *ctx, const Member *member)
{
    const Approval *question = NULL;
    for (BudgetScope scope = BUDGET_TEAM; scope <= BUDGET_PLAN && !question; scope++)
        question = find_open_question(ctx, scope, subject_of(scope, member->id, member->claim.task));
    return question;
}

void budget_withdraw(Context *ctx, BudgetScope scope, int64_t subject)
{
    Approval *question = find_open_question(ctx, scope, subject);
    if (question)
        approval_withdraw(ctx, question);
}

static const char *declared_budget(Context *ctx, BudgetScope scope)
{
    if (scope != BUDGET_PLAN)
        return scope == BUDGET_TEAM ? ctx->team->spec.budget : ctx->self->spec.budget;
    int64_t plan = ctx->self->claim.task ? task_get(ctx, ctx->self->claim.task)->approval : 0;
    return plan ? approval_get(ctx, plan)->budget : NULL;
}

static int64_t ask_for_more_budget(Context *ctx, BudgetScope scope, const Allowance *allowance, bool is_money)
{
    const Member *self = ctx->self;
    const char *name = self->spec.name;
    const char *spender = scope != BUDGET_TEAM      ? name
                          : ctx->team->spec.backlog ? "The backlog"
                                                    : "The team",
               *on_reject = "the team stops";
    if (scope == BUDGET_MEMBER)
        on_reject = arena_printf(ctx->arena, "%s stops, and gives up any task", name);
    if (scope == BUDGET_PLAN) {
        spender = arena_printf(ctx->arena, "The plan for task %" PRId64, self->claim.task);
        on_reject = "the task fails";
    }
    const char *spent = is_money ? arena_take(ctx->arena, money_format(allowance->spent))
                                 : arena_printf(ctx->arena, "%" PRId64 " tokens", allowance->spent);
    Approval draft = {
        .question = QUESTION_BUDGET,
        .scope = scope,
        .task = self->claim.task,
        .text = arena_printf(ctx->arena, "%s has used its budget of %s (%s), and is paused. Should it go on?",
                             spender, allowance->granted, spent),
        .on_approve = arena_printf(ctx->arena, "it goes on with %s more, or with what --budget gives",
                                   allowance->granted),
        .on_reject = on_reject,
    };
    return approval_open(ctx, self, draft)->id;
}

Key budget_common_key(int64_t backlog)
{
    return KEY(NO_TEAM, TABLE_COMMON_ALLOWANCES, backlog);
}

/* Where spending is counted. The teams of a backlog share one count, though each asks its own question. */
static Allowance *count_of(Context *ctx, BudgetScope scope, Allowance *own)
{
    int64_t backlog = scope == BUDGET_TEAM ? ctx->team->spec.backlog : 0;
    return backlog ? record_ensure(ctx, budget_common_key(backlog), &ALLOWANCE_TYPE) : own;
}

static void charge_budget(Context *ctx, BudgetScope scope, const UsageReport *usage)
{
    const char *declared = declared_budget(ctx, scope);
    int64_t subject = subject_of(scope, ctx->self->id, ctx->self->claim.task);
    if (!declared)
        return;
    Allowance *own = record_ensure(ctx, allowance_key(ctx, scope, subject), &ALLOWANCE_TYPE),
              *allowance = count_of(ctx, scope, own);
    /* A changed budget starts a new count. A common count is kept, as its teams may declare several budgets.
     */
    if (allowance == own ? g_strcmp0(allowance->declared, declared) != 0 : !allowance->declared)
        *allowance = (Allowance){.declared = declared, .granted = declared, .approval = allowance->approval};
    Budget budget = {0};
    budget_parse(allowance->granted, &budget, NULL);
    allowance->spent += budget.is_money ? usage->micro_usd.value : usage->tokens;
    record_changed(ctx, allowance);
    if (allowance->spent < budget.amount || find_open_question(ctx, scope, subject) ||
        ctx->team->state == TEAM_STOPPING || member_is_leaving(ctx->self))
        return;
    own->approval = ask_for_more_budget(ctx, scope, allowance, budget.is_money);
    record_changed(ctx, own);
    member_holds_update(ctx);
}

HANDLER(usage_report, UsageReport, Nothing)
{
    Member *self = ctx->self;
    self->tokens = some(self->tokens.value + request->tokens);
    ctx->hooks->usage_reported(ctx, self, request);
    if (request->micro_usd.set) {
        self->micro_usd = some(self->micro_usd.value + request->micro_usd.value);
        self->cost = arena_take(ctx->arena, money_format(self->micro_usd.value));
    }
    record_changed(ctx, self);
    team_touch(ctx);
    if (request->tokens)
        rate_limit_note_success(ctx, false);
    for (BudgetScope scope = BUDGET_TEAM; scope <= BUDGET_PLAN; scope++)
        if (request->tokens || request->micro_usd.value)
            charge_budget(ctx, scope, request);
    return true;
}

static void fail_task(Context *ctx, Task *task, const char *budget)
{
    claim_revoke(ctx, task);
    task->end.error =
        arena_printf(ctx->arena, "its plan used its budget of %s, and the lead gave no more", budget);
    task_end(ctx, task, TASK_FAILED);
}

void budget_decide(Context *ctx, const Approval *approval)
{
    BudgetScope scope = approval->scope;
    Allowance *allowance = record_need(
        ctx, allowance_key(ctx, scope, subject_of(scope, approval->member, approval->task)), &ALLOWANCE_TYPE);
    if (approval->state == APPROVAL_APPROVED) {
        Allowance *count = count_of(ctx, scope, allowance);
        /* The answer to another team's question may have granted more already. */
        if (count == allowance || approval->budget || budget_is_used_up(count)) {
            count->granted = approval->budget ? approval->budget : count->granted;
            count->spent = 0;
            record_changed(ctx, count);
        }
    } else if (scope == BUDGET_MEMBER) {
        member_dismiss(ctx, member_get(ctx, approval->member),
                       arena_printf(ctx->arena, "it used its budget of %s", allowance->granted));
    } else if (scope == BUDGET_PLAN) {
        fail_task(ctx, task_get(ctx, approval->task), allowance->granted);
    }
    member_holds_update(ctx);
}
