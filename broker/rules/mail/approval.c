#include "broker/rules/mail/approval.h"

#include "broker/rules/core/handlers.h"
#include "broker/rules/core/identity.h"
#include "broker/rules/core/timer.h"
#include "broker/rules/mail/loop_guard.h"
#include "broker/rules/mail/mail.h"
#include "broker/rules/members/member.h"
#include "schemas/names.h"

Scan open_approvals_scan(Context *ctx)
{
    return scan_all(TEAM_KEY(ctx, TABLE_OPEN_APPROVALS));
}

/* An agent's question has a deadline, and is counted in its member, for as long as it is open. */
static void track_agent_question(Context *ctx, Approval *question)
{
    bool is_open = question->state == APPROVAL_OPEN;
    Member *member = member_get(ctx, question->member);
    timer_move(ctx, TIMER_QUESTION, question->id, &question->due, is_open ? ctx->team->spec.stall : 0);
    member->questions += is_open ? 1 : -1;
    member_changed(ctx, member);
}

void approval_set_state(Context *ctx, Approval *approval, ApprovalState state)
{
    static const EventKind EVENTS[] = {
        [APPROVAL_OPEN] = EVENT_APPROVAL_OPENED,
        [APPROVAL_APPROVED] = EVENT_APPROVAL_APPROVED,
        [APPROVAL_REJECTED] = EVENT_APPROVAL_REJECTED,
        [APPROVAL_WITHDRAWN] = EVENT_APPROVAL_WITHDRAWN,
    };
    Key open_list_key = TEAM_KEY(ctx, TABLE_OPEN_APPROVALS, approval->id);
    bool is_late_answer = approval->question == QUESTION_AGENT && approval->state == APPROVAL_WITHDRAWN;
    assert_consistent(ctx, is_late_answer ||
                               approval->state == (state == APPROVAL_OPEN ? APPROVAL_UNSET : APPROVAL_OPEN));
    approval->state = state;
    record_changed(ctx, approval);
    event_add(ctx, (Event){.type = EVENTS[state],
                           .approval = approval->id,
                           .member = approval->from,
                           .task = approval->task,
                           .text = state == APPROVAL_OPEN ? approval->text : approval->feedback});
    if (is_late_answer)
        return;
    if (approval->question == QUESTION_AGENT)
        track_agent_question(ctx, approval);
    if (state == APPROVAL_OPEN) {
        ctx->team->open_approvals++;
        store_put_number(ctx->store, open_list_key, 0);
        return;
    }
    ctx->team->open_approvals--;
    assert_consistent(ctx, ctx->team->open_approvals >= 0);
    index_remove(ctx, open_list_key);
    approval->closed_at = ctx->command->now;
    mail_mark_read(ctx, approval->message);
    if (approval->question == QUESTION_PERMISSION)
        notify(ctx, TOPIC_MEMBER, approval->member);
}

static const char *text_with_options(Context *ctx, const Approval *approval)
{
    GString *text = g_string_new(approval->text);
    for (size_t i = 0; i < approval->options.len; i++)
        g_string_append_printf(text, "\n%zu. %s", i + 1, approval->options.items[i]);
    return arena_take(ctx->arena, g_string_free(text, FALSE));
}

static const char *text_for_deputy(Context *ctx, const Approval *approval)
{
    if (approval->question == QUESTION_PLAN)
        return arena_printf(ctx->arena, "Plan for task %" PRId64 ", request_id %" PRId64 ":\n\n%s",
                            approval->task, approval->id, approval->text);
    return arena_printf(ctx->arena, "Question, request_id %" PRId64 ":\n\n%s", approval->id,
                        text_with_options(ctx, approval));
}

/*
 * Sends a plan or an agent's question to the team's lead agent as a message, which starts its turn. The
 * message must not overtake messages that the loop guard holds.
 */
static void send_to_deputy(Context *ctx, const Approval *approval)
{
    const Member *deputy = deputy_of_team(ctx);
    if (!deputy || deputy->id == approval->member ||
        (approval->question != QUESTION_PLAN && approval->question != QUESTION_AGENT))
        return;
    Message *message = mail_store(ctx, (Message){.type = MAIL_MESSAGE,
                                                 .sender = approval->member,
                                                 .recipient = deputy->id,
                                                 .request_id = approval->id,
                                                 .text = text_for_deputy(ctx, approval)});
    if (!mailbox_get(ctx, deputy->id)->held || loop_guard_admit(ctx, deputy, message))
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
    if (draft.question == QUESTION_AGENT)
        draft.kind = APPROVAL_KIND_QUESTION;
    draft.from = member ? member->spec.name : LEAD_NAME;
    draft.member = member ? member->id : LEAD_ID;
    draft.opened_at = ctx->command->now;
    Approval *approval = record_ensure(ctx, TEAM_KEY(ctx, TABLE_APPROVALS, draft.id), &APPROVAL_TYPE);
    *approval = draft;
    approval_set_state(ctx, approval, APPROVAL_OPEN);
    int64_t asker = member || draft.task ? SYSTEM_ID : LEAD_ID;
    approval->message =
        mail_post(ctx, (Message){.type = is_plan ? MAIL_PLAN_APPROVAL_REQUEST : MAIL_NOTICE,
                                 .sender = is_plan || draft.question == QUESTION_AGENT ? draft.member : asker,
                                 .recipient = LEAD_ID,
                                 .request_id = draft.id,
                                 .text = text_with_options(ctx, approval)})
            ->id;
    send_to_deputy(ctx, approval);
    return approval;
}

int64_t approvals_count(Context *ctx, Question question)
{
    int64_t count = 0;
    SCAN_EACH (scan, ctx->store, open_approvals_scan(ctx))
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
    SCAN_EACH (scan, ctx->store, open_approvals_scan(ctx)) {
        Approval *approval = approval_get(ctx, key_last_number(&scan.key));
        if (approval->member == member && approval->question == question)
            approval_withdraw(ctx, approval);
    }
}

void approvals_withdraw_all(Context *ctx)
{
    SCAN_EACH (scan, ctx->store, open_approvals_scan(ctx)) {
        Approval *approval = approval_get(ctx, key_last_number(&scan.key));
        if (!approval_merge_target(approval))
            approval_withdraw(ctx, approval);
    }
}

HANDLER(list_approvals, ListApprovals, ApprovalPage)
{
    Page page = {0};
    Key prefix = TEAM_KEY(ctx, request->all ? TABLE_APPROVALS : TABLE_OPEN_APPROVALS);
    SCAN_EACH (scan, ctx->store, scan_after(prefix, key_with_number(prefix, request->after))) {
        if ((reply->more = page_is_full(&page)))
            break;
        const Approval *approval = approval_get(ctx, key_last_number(&scan.key));
        if (request->kind && approval->kind != request->kind)
            continue;
        *LIST_PUSH(ctx->arena, &reply->approvals) = *approval;
        page_add(&page, &APPROVAL_TYPE, approval);
    }
    return true;
}

enum {
    MAX_OPEN_PER_WORKER = 64,
};

static Key permit_key(Context *ctx, const char *permit)
{
    return key_with_hash(TEAM_KEY(ctx, TABLE_PERMITS), permit);
}

/* The row's key is only a hash of a text that an agent chooses, so the text itself is compared too. */
static bool is_always_allowed(Context *ctx, const char *permit)
{
    int64_t id = store_get_number(ctx->store, permit_key(ctx, permit));
    return id && g_str_equal(approval_get(ctx, id)->permit, permit);
}

void permission_allow_always(Context *ctx, const Approval *approval)
{
    store_put_number(ctx->store, permit_key(ctx, approval->permit), approval->id);
    SCAN_EACH (scan, ctx->store, open_approvals_scan(ctx)) {
        Approval *other = approval_get(ctx, key_last_number(&scan.key));
        if (g_strcmp0(other->permit, approval->permit) == 0)
            approval_set_state(ctx, other, APPROVAL_APPROVED);
    }
}

static int64_t count_open_for_member(Context *ctx, int64_t member)
{
    int64_t count = 0;
    SCAN_EACH (scan, ctx->store, open_approvals_scan(ctx))
        count += approval_get(ctx, key_last_number(&scan.key))->member == member;
    return count;
}

HANDLER(permission_ask, PermissionAsk, Approval)
{
    const Member *self = ctx->self;
    const char *name = self->spec.name, *detail = request->detail ? request->detail : "";
    const char *tool_use = arena_printf(ctx->arena, "%s%s%s", request->tool, *detail ? ": " : "", detail);
    const char *permit = request->is_exact ? tool_use : request->tool;
    if (!fence_check(ctx, request->fence, error))
        return false;
    if (is_always_allowed(ctx, permit)) {
        reply->state = APPROVAL_APPROVED;
        return true;
    }
    if (count_open_for_member(ctx, self->id) >= MAX_OPEN_PER_WORKER)
        return fail(error, ERROR_LIMIT, "a worker is limited to %d open questions", MAX_OPEN_PER_WORKER);
    Approval draft = {
        .question = QUESTION_PERMISSION,
        .task = self->claim.task,
        .permit = permit,
        .text = arena_printf(ctx->arena, "%s asks to use %s", name, tool_use),
        .on_approve = arena_printf(ctx->arena, "%s does it; with --always, the team may %s without asking",
                                   name, request->is_exact ? "do exactly this" : "use this tool"),
        .on_reject = arena_printf(ctx->arena, "%s is refused, and goes on", name),
    };
    *reply = *approval_open(ctx, self, draft);
    return true;
}

HANDLER(permission_wait, PermissionWait, Approval)
{
    const Approval *approval = request->id <= ctx->team->approvals ? approval_get(ctx, request->id) : NULL;
    if (!approval || approval->member != ctx->self->id)
        return fail(error, ERROR_NOT_FOUND, "you have no approval %" PRId64, request->id);
    *reply = *approval;
    return approval->state != APPROVAL_OPEN || wait_for(ctx, TOPIC_MEMBER, ctx->self->id);
}
