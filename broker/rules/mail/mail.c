#include "broker/rules/mail/mail.h"

#include "base/text.h"
#include "broker/rules/core/events.h"
#include "broker/rules/core/handlers.h"
#include "broker/rules/mail/approval.h"
#include "broker/rules/mail/correction.h"
#include "broker/rules/mail/loop_guard.h"
#include "broker/rules/members/member.h"
#include "schemas/names.h"
#include <string.h>

enum {
    QUOTED_BYTES = 200,
};

static const char *name_of(Context *ctx, int64_t party)
{
    if (party > LEAD_ID)
        return member_get(ctx, party)->spec.name;
    return party == LEAD_ID ? LEAD_NAME : SYSTEM_NAME;
}

Message *mail_store(Context *ctx, Message draft)
{
    draft.id = event_add_message(ctx);
    draft.from = name_of(ctx, draft.sender);
    draft.to = name_of(ctx, draft.recipient);
    draft.sent_at = ctx->command->now;
    draft.state = RECEIPT_STORED;
    MessageRow *row = message_row(ctx, draft.id, ABSENT_FOR_SURE);
    *row = (MessageRow){draft, ctx->actor};
    record_changed(ctx, row);
    return &row->message;
}

/*
 * Mail to a member that is at work, or that the mail sets to work, concerns nobody else. Any other member may
 * now be free for a task, or need a start, or leave the team with nothing to do but wait for the lead.
 */
static void update_recipient(Context *ctx, int64_t recipient)
{
    /* A roster depends only on whether the member has any mail, and any that would start it. */
    if (recipient == LEAD_ID || mailbox_get(ctx, recipient)->direct > 1)
        return;
    Member *member = member_get(ctx, recipient);
    member_update_roster(ctx, member);
    bool is_working = member->scheduling.roster == ROSTER_WORKING;
    ctx->pending.mail_changed |= !is_working || ctx->pending.reconsider || ctx->pending.holders_to_check.len;
    if (!is_working && ctx->team->open_approvals)
        team_touch(ctx);
}

void mail_enqueue(Context *ctx, Message *message)
{
    assert_consistent(ctx, message->state == RECEIPT_STORED && !message->position);
    inbox_add(ctx, message);
    update_recipient(ctx, message->recipient);
    correction_on_sent(ctx, message);
    notify(ctx, TOPIC_INBOX, message->recipient);
}

static bool is_read_or_bounced(const Message *message)
{
    return message->state == RECEIPT_READ || message->state == RECEIPT_BOUNCED;
}

Message *mail_post(Context *ctx, Message draft)
{
    Message *message = mail_store(ctx, draft);
    mail_enqueue(ctx, message);
    return message;
}

void mail_notify_lead(Context *ctx, const char *text)
{
    mail_post(ctx, (Message){.type = MAIL_NOTICE, .sender = SYSTEM_ID, .recipient = LEAD_ID, .text = text});
}

bool mail_should_start_member(Context *ctx, const Member *member)
{
    return mailbox_get(ctx, member->id)->direct && !member->scheduling.awaits_task;
}

const char *mail_why_undeliverable(Context *ctx, const Member *member)
{
    if (member_has_ended(member))
        return arena_printf(ctx->arena, "%s has %s", member->spec.name,
                            enum_name(&MEMBER_STATE_TYPE, member->state));
    if (agent_is_shell(member->spec.agent))
        return arena_printf(ctx->arena, "%s is a shell member, which reads no messages", member->spec.name);
    return NULL;
}

void mail_bounce(Context *ctx, Message *message, const char *reason, bool notify_sender)
{
    assert_consistent(ctx, !is_read_or_bounced(message));
    message->state = RECEIPT_BOUNCED;
    message->reason = reason;
    record_changed(ctx, message);
    if (message->position) {
        inbox_mark(ctx, message->recipient, message->position, RECEIPT_BOUNCED);
        update_recipient(ctx, message->recipient);
    }
    event_add(ctx, (Event){.type = EVENT_MESSAGE_BOUNCED,
                           .message = message->id,
                           .member = message->to,
                           .text = reason});
    bool is_written_message = message->type == MAIL_MESSAGE || message->type == MAIL_BROADCAST;
    if (!notify_sender || !is_written_message ||
        (message->sender != LEAD_ID && mail_why_undeliverable(ctx, member_get(ctx, message->sender))))
        return;
    const char *excerpt = arena_take(ctx->arena, text_clip(message->text, QUOTED_BYTES));
    mail_post(ctx, (Message){.type = MAIL_BOUNCE,
                             .sender = SYSTEM_ID,
                             .recipient = message->sender,
                             .request_id = message->id,
                             .text = arena_printf(ctx->arena,
                                                  "Your message %" PRId64 " to %s bounced: %s. It began: %s",
                                                  message->id, message->to, reason, excerpt)});
}

void mail_bounce_all(Context *ctx, const Member *member)
{
    const char *reason = mail_why_undeliverable(ctx, member);
    INBOX_EACH (message, ctx, member->id)
        mail_bounce(ctx, message, reason, true);
    loop_guard_release(ctx, member->id, reason);
    approval_withdraw_for(ctx, member->id, QUESTION_EXCHANGE);
}

/* Follows inbox_mark, once for all the messages that it has marked. */
static void finish_receipts(Context *ctx, int64_t recipient, Receipt state, IntList messages)
{
    if (state == RECEIPT_READ) {
        update_recipient(ctx, recipient);
        correction_on_read(ctx, recipient);
    }
    EventKind kind = state == RECEIPT_READ ? EVENT_MESSAGE_READ : EVENT_MESSAGE_DELIVERED;
    event_add_receipts(ctx, (Event){.type = kind, .member = name_of(ctx, recipient)}, messages);
}

void mail_mark_read(Context *ctx, int64_t id)
{
    const Message *message = message_get(ctx, id);
    if (!is_read_or_bounced(message) && inbox_mark(ctx, message->recipient, message->position, RECEIPT_READ))
        finish_receipts(ctx, message->recipient, RECEIPT_READ, (IntList){&id, 1, 1});
}

static Message *message_find(Context *ctx, int64_t id, GError **error)
{
    if (id >= 1 && id <= ctx->team->messages)
        return message_get(ctx, id);
    error_set(error, ERROR_NOT_FOUND, "team %s has no message %" PRId64, ctx->team->spec.name, id);
    return NULL;
}

HANDLER(message_mark, MessageMark, Nothing)
{
    if (request->state != RECEIPT_DELIVERED && request->state != RECEIPT_READ)
        return fail(error, ERROR_INVALID, "a receipt is `delivered` or `read`");
    int64_t caller = ctx->self ? ctx->self->id : LEAD_ID;
    int64_t last = mailbox_get(ctx, caller)->position;
    IntList marked = {0};
    LIST_EACH (id, request->ids) {
        int64_t position = inbox_find_near(ctx, caller, *id, last);
        const Message *message = position ? NULL : message_find(ctx, *id, error);
        if (!position && !message)
            return false;
        if (message && (message->recipient != caller || !message->position))
            return fail(error, ERROR_FORBIDDEN, "message %" PRId64 " is not in your inbox", *id);
        last = message ? message->position : position;
        if (!(message && is_read_or_bounced(message)) && inbox_mark(ctx, caller, last, request->state))
            *LIST_PUSH(ctx->arena, &marked) = *id;
    }
    if (marked.len)
        finish_receipts(ctx, caller, request->state, marked);
    return true;
}

HANDLER(message_wait, MessageWait, Message)
{
    const Message *message = message_find(ctx, request->id, error);
    if (!message)
        return false;
    *reply = *message;
    return is_read_or_bounced(message) || ctx->team->state == TEAM_ARCHIVED ||
           wait_for(ctx, TOPIC_ACTIVITY, 0);
}

HANDLER(list_messages, ListMessages, MessagePage)
{
    Page page = {0};
    for (int64_t id = request->after; id < ctx->team->messages && !(reply->more = page_is_full(&page));
         id++) {
        *LIST_PUSH(ctx->arena, &reply->messages) = *message_get(ctx, id + 1);
        page_add(&page, &MESSAGE_TYPE, message_get(ctx, id + 1));
    }
    return true;
}

static const char *why_full(Context *ctx, int64_t recipient)
{
    const Mailbox *mailbox = mailbox_get(ctx, recipient);
    if (mailbox->unread + mailbox->held < LIMIT_UNREAD_MESSAGES)
        return NULL;
    return arena_printf(ctx->arena, "%s is at the limit of %d unread messages",
                        recipient == LEAD_ID ? "the lead" : member_get(ctx, recipient)->spec.name,
                        (int)LIMIT_UNREAD_MESSAGES);
}

static void route_message(Context *ctx, Message draft, MessagePage *reply)
{
    const char *refusal = why_full(ctx, draft.recipient);
    Member *member = draft.recipient == LEAD_ID ? NULL : member_get(ctx, draft.recipient);
    if (member && !refusal)
        refusal = mail_why_undeliverable(ctx, member);
    Message *message = mail_store(ctx, draft);
    /*
     * The reply already tells the sender of the bounce, so the notice is left out if it would prolong a loop
     * of messages.
     */
    if (refusal)
        mail_bounce(ctx, message, refusal,
                    !why_full(ctx, draft.sender) && !loop_guard_is_tripped(ctx, draft.sender));
    else if (!member || loop_guard_admit(ctx, member, message))
        mail_enqueue(ctx, message);
    Message *sent = LIST_PUSH(ctx->arena, &reply->messages);
    *sent = *message;
    sent->text = NULL;
    if (!refusal && member && member->scheduling.awaits_task)
        sent->reason = arena_printf(ctx->arena, "%s has not started, and reads this with its first task",
                                    member->spec.name);
}

/* An isolated member exchanges messages only with the lead, or the lead's agent. */
static bool may_write_to(Context *ctx, int64_t recipient)
{
    if (!ctx->self || ctx->self->spec.leads || recipient == LEAD_ID || recipient == ctx->team->deputy)
        return true;
    return !ctx->self->spec.isolated && !member_get(ctx, recipient)->spec.isolated;
}

static bool broadcast(Context *ctx, Message draft, MessagePage *reply, GError **error)
{
    IntList recipients = {0};
    for (int64_t id = LEAD_ID; id <= ctx->team->members; id++)
        if (id != draft.sender && may_write_to(ctx, id) &&
            (id == LEAD_ID || !mail_why_undeliverable(ctx, member_get(ctx, id))))
            *LIST_PUSH(ctx->arena, &recipients) = id;
    if (!recipients.len)
        return fail(error, ERROR_NOT_FOUND, "team %s has no member that reads messages",
                    ctx->team->spec.name);
    if (recipients.len * strlen(draft.text) > (size_t)LIMIT_FRAME_BYTES)
        return fail(error, ERROR_LIMIT, "the copies of a broadcast are limited to %d MiB in all",
                    (int)(LIMIT_FRAME_BYTES >> 20));
    draft.type = MAIL_BROADCAST;
    LIST_EACH (id, recipients) {
        draft.recipient = *id;
        route_message(ctx, draft, reply);
    }
    return true;
}

HANDLER(message_send, MessageSend, MessagePage)
{
    Message draft = {
        .type = MAIL_MESSAGE,
        .sender = ctx->self ? ctx->self->id : LEAD_ID,
        .text = request->text,
        .summary = request->summary,
    };
    if (g_str_equal(request->to, EVERYONE))
        return broadcast(ctx, draft, reply, error);
    if (!name_is_lead(request->to)) {
        const Member *member = member_find(ctx, request->to, error);
        if (!member)
            return false;
        draft.recipient = member->id;
    } else if (ctx->self && !ctx->self->spec.leads && deputy_of_team(ctx)) {
        draft.recipient = ctx->team->deputy;
    }
    if (draft.recipient == draft.sender)
        return fail(error, ERROR_INVALID, "'%s' is you; send the message to someone else", request->to);
    if (!may_write_to(ctx, draft.recipient))
        return fail(error, ERROR_FORBIDDEN, "a member that works alone exchanges messages only with `lead`");
    const char *refusal = why_full(ctx, draft.recipient);
    if (refusal)
        return fail(error, ERROR_LIMIT, "%s", refusal);
    route_message(ctx, draft, reply);
    return true;
}
