#include "broker/rules/approval.h"

#include "broker/rules/budget.h"
#include "broker/rules/exchange.h"
#include "broker/rules/handlers.h"
#include "broker/rules/mail.h"
#include "broker/rules/member.h"
#include "broker/rules/model_lead.h"
#include "broker/rules/permission.h"
#include "broker/rules/petition.h"
#include "broker/rules/plan.h"
#include "broker/rules/question.h"
#include "broker/rules/shutdown.h"
#include "broker/rules/task.h"
#include "schemas/names.h"

Approval *approval_get(Context *ctx, int64_t id)
{
    return record_need(ctx, TEAM_KEY(ctx, TABLE_APPROVALS, id), &APPROVAL_TYPE);
}

Scan approvals_open(Context *ctx)
{
    return scan_all(TEAM_KEY(ctx, TABLE_OPEN_APPROVALS));
}

void approval_set_state(Context *ctx, Approval *approval, ApprovalState state)
{
    static const EventKind EVENTS[] = {
        [APPROVAL_OPEN] = EVENT_APPROVAL_OPENED,
        [APPROVAL_APPROVED] = EVENT_APPROVAL_APPROVED,
        [APPROVAL_REJECTED] = EVENT_APPROVAL_REJECTED,
        [APPROVAL_WITHDRAWN] = EVENT_APPROVAL_WITHDRAWN,
    };
    Key listed = TEAM_KEY(ctx, TABLE_OPEN_APPROVALS, approval->id);
    approval->state = state;
    record_changed(ctx, approval);
    event_add(ctx, (Event){.type = EVENTS[state],
                           .approval = approval->id,
                           .member = approval->from,
                           .task = approval->task,
                           .text = state == APPROVAL_OPEN ? approval->text : approval->feedback});
    if (state == APPROVAL_OPEN) {
        ctx->team->open_approvals++;
        store_put_number(ctx->store, listed, 0);
        return;
    }
    ctx->team->open_approvals--;
    store_delete(ctx->store, listed);
    approval->closed_at = ctx->command->now;
    mail_mark_read(ctx, approval->message);
    if (approval->question == QUESTION_PERMISSION)
        notify(ctx, TOPIC_MEMBER, approval->member);
}

/* As a message, which starts its turn. It does not overtake those that are held. */
static void tell_deputy(Context *ctx, const Approval *approval)
{
    const Member *deputy = deputy_of_team(ctx);
    if (!deputy || deputy->id == approval->member || approval->question != QUESTION_PLAN)
        return;
    Message *message = mail_store(
        ctx,
        (Message){.type = MAIL_MESSAGE,
                  .sender = approval->member,
                  .recipient = deputy->id,
                  .request_id = approval->id,
                  .text = arena_printf(ctx->arena, "Plan for task %" PRId64 ", request_id %" PRId64 ":\n\n%s",
                                       approval->task, approval->id, approval->text)});
    if (!mailbox_get(ctx, deputy->id)->held || exchange_admit(ctx, deputy, message))
        mail_enqueue(ctx, message);
}

Approval *approval_open(Context *ctx, const Member *member, Approval draft)
{
    bool is_plan = member && draft.question == QUESTION_PLAN;
    draft.id = ++ctx->team->approvals;
    draft.kind = is_plan ? APPROVAL_KIND_PLAN : APPROVAL_KIND_DECISION;
    if (draft.question == QUESTION_PERMISSION)
        draft.kind = APPROVAL_KIND_PERMISSION;
    if (draft.question == QUESTION_GATE)
        draft.kind = APPROVAL_KIND_GATE;
    draft.from = member ? member->spec.name : LEAD_NAME;
    draft.member = member ? member->id : LEAD_ID;
    draft.opened_at = ctx->command->now;
    Approval *approval = record_ensure(ctx, TEAM_KEY(ctx, TABLE_APPROVALS, draft.id), &APPROVAL_TYPE);
    *approval = draft;
    approval_set_state(ctx, approval, APPROVAL_OPEN);
    int64_t asker = member || draft.task ? SYSTEM_ID : LEAD_ID;
    approval->message = mail_post(ctx, (Message){.type = is_plan ? MAIL_PLAN_APPROVAL_REQUEST : MAIL_NOTICE,
                                                 .sender = is_plan ? member->id : asker,
                                                 .recipient = LEAD_ID,
                                                 .request_id = draft.id,
                                                 .text = draft.text})
                            ->id;
    tell_deputy(ctx, approval);
    return approval;
}

int64_t approvals_count(Context *ctx, Question question)
{
    int64_t count = 0;
    SCAN_EACH (scan, ctx->store, approvals_open(ctx))
        count += approval_get(ctx, key_last_number(&scan.key))->question == question;
    return count;
}

void approval_withdraw(Context *ctx, Approval *approval)
{
    if (approval->state == APPROVAL_OPEN)
        approval_set_state(ctx, approval, APPROVAL_WITHDRAWN);
}

void approval_withdraw_for(Context *ctx, int64_t member, Question question)
{
    SCAN_EACH (scan, ctx->store, approvals_open(ctx)) {
        Approval *approval = approval_get(ctx, key_last_number(&scan.key));
        if (approval->member == member && approval->question == question)
            approval_withdraw(ctx, approval);
    }
}

void approvals_withdraw_all(Context *ctx)
{
    SCAN_EACH (scan, ctx->store, approvals_open(ctx)) {
        Approval *approval = approval_get(ctx, key_last_number(&scan.key));
        if (!approval_into(approval))
            approval_withdraw(ctx, approval);
    }
}

static bool check_terms(Context *ctx, const Approval *approval, const ApprovalDecide *request, GError **error)
{
    if ((request->always || request->budget) && !request->approve)
        return fail(error, ERROR_INVALID, "a rejection takes neither a budget nor `always`");
    if (request->always && approval->question != QUESTION_PERMISSION)
        return fail(error, ERROR_INVALID,
                    "only a permission can be allowed always, and approval %" PRId64 " is a %s", approval->id,
                    enum_name(&APPROVAL_KIND_TYPE, approval->kind));
    if (request->budget && !budget_check_answer(ctx, approval, request->budget, error))
        return false;
    return !request->approve || !approval_into(approval) || request->carried_out ||
           fail(error, ERROR_BLOCKED,
                "this changes a branch of yours; `lead approve %" PRId64 " --team %s` does that",
                approval->id, ctx->team->spec.name);
}

HANDLER(approval_decide, ApprovalDecide, Approval)
{
    if (request->id > ctx->team->approvals)
        return fail(error, ERROR_NOT_FOUND, "team %s has no approval %" PRId64, ctx->team->spec.name,
                    request->id);
    Approval *approval = approval_get(ctx, request->id);
    if (approval->state != APPROVAL_OPEN)
        return fail(error, ERROR_CONFLICT,
                    "approval %" PRId64 " was %s already; `lead approvals` shows what is open", request->id,
                    enum_name(&APPROVAL_STATE_TYPE, approval->state));
    if (!check_terms(ctx, approval, request, error))
        return false;
    approval->feedback = request->feedback;
    approval->budget = request->budget;
    approval_set_state(ctx, approval, request->approve ? APPROVAL_APPROVED : APPROVAL_REJECTED);
    if (approval->question == QUESTION_PLAN)
        plan_decide(ctx, approval);
    else if (approval->question == QUESTION_EXCHANGE)
        exchange_decide(ctx, approval->member, request->approve);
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

HANDLER(list_approvals, ListApprovals, ApprovalPage)
{
    Page page = {0};
    Key prefix = TEAM_KEY(ctx, request->all ? TABLE_APPROVALS : TABLE_OPEN_APPROVALS);
    SCAN_EACH (scan, ctx->store, scan_after(prefix, key_with_number(prefix, request->after))) {
        if ((reply->more = page_is_full(&page)))
            break;
        const Approval *approval = approval_get(ctx, key_last_number(&scan.key));
        *LIST_PUSH(ctx->arena, &reply->approvals) = *approval;
        page_add(&page, &APPROVAL_TYPE, approval);
    }
    return true;
}
