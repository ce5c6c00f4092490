#include "broker/rules/tasks/plan.h"

#include "base/text.h"
#include "broker/rules/core/handlers.h"
#include "broker/rules/core/identity.h"
#include "broker/rules/mail/approval.h"
#include "broker/rules/mail/mail.h"
#include "broker/rules/members/budget.h"
#include "broker/rules/tasks/claim.h"
#include "broker/rules/tasks/review.h"

Phase plan_phase(Context *ctx, const Member *member, const Task *task)
{
    if (!task->approval)
        return (member->spec.plan || task->spec.plan) && !member->spec.read_only ? PHASE_PLAN : PHASE_WORK;
    ApprovalState state = approval_get(ctx, task->approval)->state;
    if (state == APPROVAL_APPROVED)
        return PHASE_WORK;
    return state == APPROVAL_OPEN ? PHASE_WAIT : PHASE_PLAN;
}

void plan_withdraw(Context *ctx, const Task *task)
{
    if (!task->approval)
        return;
    approval_withdraw(ctx, approval_get(ctx, task->approval));
    budget_withdraw(ctx, BUDGET_PLAN, task->identity.id);
}

Approval *plan_submit(Context *ctx, Task *task, const char *text)
{
    const Member *holder = member_get(ctx, task->holder);
    int64_t last_revision = task->approval ? approval_get(ctx, task->approval)->revision.value : 0;
    plan_withdraw(ctx, task);
    Approval *approval = approval_open(
        ctx, holder,
        (Approval){.question = QUESTION_PLAN,
                   .task = task->identity.id,
                   .text = text,
                   .revision = some(last_revision + 1),
                   .on_approve = arena_printf(ctx->arena, "%s carries out this plan%s", holder->spec.name,
                                              holder->spec.read_only ? "" : ", and may write for this task"),
                   .on_reject =
                       arena_printf(ctx->arena, "%s gets your feedback and plans again", holder->spec.name)});
    task->approval = approval->id;
    task->feedback = NULL;
    record_changed(ctx, task);
    claim_advance(ctx, task, PHASE_WAIT);
    review_add_for_plan(ctx, approval);
    return approval;
}

void plan_decide(Context *ctx, const Approval *approval)
{
    Task *task = task_get(ctx, approval->task);
    bool approved = approval->state == APPROVAL_APPROVED;
    const char *answer = approved ? "The lead approved your plan." : "The lead rejected your plan.";
    task->feedback = text_is_empty(approval->feedback)
                         ? answer
                         : arena_printf(ctx->arena, "%s\n%s", answer, approval->feedback);
    record_changed(ctx, task);
    if (!task->holder)
        return;
    claim_advance(ctx, task, approved ? PHASE_WORK : PHASE_PLAN);
    mail_post(ctx, (Message){.type = MAIL_PLAN_APPROVAL_RESPONSE,
                             .sender = LEAD_ID,
                             .recipient = task->holder,
                             .request_id = approval->id,
                             .approve = some(approved),
                             .text = task->feedback});
}

HANDLER(plan_submit, PlanSubmit, Approval)
{
    if (!fence_check(ctx, request->fence, error))
        return false;
    if (!ctx->self->claim.task || agent_is_shell(ctx->self->spec.agent))
        return fail(error, ERROR_CONFLICT, "a plan is for the task that an agent holds; claim one first");
    ctx->self->activity = ACTIVITY_BUSY;
    *reply = *plan_submit(ctx, task_get(ctx, ctx->self->claim.task), request->plan);
    return true;
}
