/* Sending a message: to whom it goes, and whether it is queued, held, bounced or refused. */
#include <string.h>

#include "broker/rules/exchange.h"
#include "broker/rules/handlers.h"
#include "broker/rules/mail.h"
#include "broker/rules/member.h"
#include "broker/rules/model_lead.h"
#include "schemas/names.h"

static const char *why_full(Context *ctx, int64_t recipient)
{
    const Mailbox *mailbox = mailbox_get(ctx, recipient);
    if (mailbox->unread + mailbox->held < LIMIT_UNREAD_MESSAGES)
        return NULL;
    return arena_printf(ctx->arena, "%s is at the limit of %d unread messages",
                        recipient == LEAD_ID ? "the lead" : member_get(ctx, recipient)->spec.name,
                        (int)LIMIT_UNREAD_MESSAGES);
}

static void route(Context *ctx, Message draft, MessagePage *reply)
{
    const char *refusal = why_full(ctx, draft.recipient);
    Member *member = draft.recipient == LEAD_ID ? NULL : member_get(ctx, draft.recipient);
    if (member && !refusal)
        refusal = mail_why_undeliverable(ctx, member);
    Message *message = mail_store(ctx, draft);
    /* The reply tells the sender too, so a notice that would feed an endless exchange can be left out. */
    if (refusal)
        mail_bounce(ctx, message, refusal,
                    !why_full(ctx, draft.sender) && !exchange_is_spent(ctx, draft.sender));
    else if (!member || exchange_admit(ctx, member, message))
        mail_enqueue(ctx, message);
    Message *sent = LIST_PUSH(ctx->arena, &reply->messages);
    *sent = *message;
    sent->text = NULL;
    if (!refusal && member && member->awaits_task)
        sent->reason = arena_printf(ctx->arena, "%s has not started, and reads this with its first task",
                                    member->spec.name);
}

static bool broadcast(Context *ctx, Message draft, MessagePage *reply, GError **error)
{
    IntList recipients = {0};
    for (int64_t id = LEAD_ID; id <= ctx->team->members; id++)
        if (id != draft.sender && (id == LEAD_ID || !mail_why_undeliverable(ctx, member_get(ctx, id))))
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
        route(ctx, draft, reply);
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
    const char *full = why_full(ctx, draft.recipient);
    if (full)
        return fail(error, ERROR_LIMIT, "%s", full);
    route(ctx, draft, reply);
    return true;
}
