/* The lead's answer to an approval, which is passed to the rule that asked the question. */
#include "broker/rules/access/petition.h"
#include "broker/rules/core/handlers.h"
#include "broker/rules/mail/approval.h"
#include "broker/rules/mail/loop_guard.h"
#include "broker/rules/members/budget.h"
#include "broker/rules/members/shutdown.h"
#include "broker/rules/tasks/plan.h"
#include "broker/rules/tasks/question.h"
#include "broker/rules/teams/agent_question.h"
#include "broker/rules/teams/stop.h"

/* What a yes takes that the broker cannot do itself, or NULL. */
static const char *work_for_lead(Context *ctx, const Approval *approval)
{
    if (approval->petition && approval->petition->task)
        LIST_EACH (hook, team_charter(ctx)->hooks)
            if (hook->event == HOOK_TASK_CREATED)
                return "runs your TaskCreated hooks";
    return approval_merge_target(approval) ? "changes a branch of yours" : NULL;
}

static bool check_answer(Context *ctx, const Approval *approval, const ApprovalDecide *request,
                         GError **error)
{
    if ((request->always || request->budget) && !request->approve)
        return fail(error, ERROR_INVALID, "a rejection takes neither a budget nor `always`");
    if (request->always && approval->question != QUESTION_PERMISSION)
        return fail(error, ERROR_INVALID,
                    "only a permission can be allowed always, and approval %" PRId64 " is a %s", approval->id,
                    enum_name(&APPROVAL_KIND_TYPE, approval->kind));
    if (request->is_answer && approval->question != QUESTION_AGENT)
        return fail(error, ERROR_INVALID,
                    "approval %" PRId64 " is a %s, which takes yes or no: `lead approve` or `lead reject`",
                    approval->id, enum_name(&APPROVAL_KIND_TYPE, approval->kind));
    if (request->budget && !budget_check_answer(ctx, approval, request->budget, error))
        return false;
    const char *work = request->approve && !request->carried_out ? work_for_lead(ctx, approval) : NULL;
    return !work || fail(error, ERROR_BLOCKED, "this %s; `lead approve %" PRId64 " --team %s` does that",
                         work, approval->id, ctx->team->spec.name);
}

HANDLER(approval_decide, ApprovalDecide, Approval)
{
    if (request->id > ctx->team->approvals)
        return fail(error, ERROR_NOT_FOUND, "team %s has no approval %" PRId64, ctx->team->spec.name,
                    request->id);
    Approval *approval = approval_get(ctx, request->id);
    bool is_question = approval->question == QUESTION_AGENT;
    if (approval->state != APPROVAL_OPEN && !(is_question && approval->state == APPROVAL_WITHDRAWN))
        return fail(error, ERROR_CONFLICT,
                    "approval %" PRId64 " was %s already; `lead approvals` shows what is open", request->id,
                    is_question ? "answered" : enum_name(&APPROVAL_STATE_TYPE, approval->state));
    if (!check_answer(ctx, approval, request, error))
        return false;
    if (is_question) {
        bool is_answered = agent_question_answer(ctx, approval, request, error);
        *reply = *approval;
        return is_answered;
    }
    approval->feedback = request->feedback;
    approval->budget = request->budget;
    approval_set_state(ctx, approval, request->approve ? APPROVAL_APPROVED : APPROVAL_REJECTED);
    if (approval->scope == BUDGET_TEAM && !request->approve)
        stop_begin(ctx, STOP_NOW, true);
    if (approval->question == QUESTION_PLAN)
        plan_decide(ctx, approval);
    else if (approval->question == QUESTION_EXCHANGE)
        loop_guard_decide(ctx, approval->member, request->approve);
    else if (approval->question == QUESTION_BUDGET)
        budget_decide(ctx, approval);
    else if (approval->task && task_get(ctx, approval->task)->question == approval->id)
        question_decide(ctx, approval);
    else if (request->always)
        permission_allow_always(ctx, approval);
    else if (approval->question == QUESTION_SHUTDOWN && request->approve)
        shutdown_terminate(ctx, member_get(ctx, approval->member));
    *reply = *approval;
    return approval->question != QUESTION_PETITION || petition_decide(ctx, approval, error);
}
