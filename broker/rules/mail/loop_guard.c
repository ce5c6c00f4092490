#include "broker/rules/mail/loop_guard.h"

#include "broker/rules/mail/approval.h"
#include "broker/rules/mail/mail.h"

#define EXCHANGE_ENDED_MESSAGE "the lead has ended this exchange; get on with a task, or write to the lead"

static void reset_count(Context *ctx, Mailbox *mailbox)
{
    mailbox->peer_turns = 0;
    mailbox->closed = false;
    mailbox->task_changes = ctx->team->task_changes;
    record_changed(ctx, mailbox);
}

void loop_guard_count_turn(Context *ctx, const Member *member)
{
    Mailbox *mailbox = mailbox_get(ctx, member->id);
    if (mailbox->task_changes != ctx->team->task_changes)
        reset_count(ctx, mailbox);
    mailbox->peer_turns++;
    record_changed(ctx, mailbox);
}

bool loop_guard_is_tripped(Context *ctx, int64_t recipient)
{
    const Mailbox *mailbox = mailbox_get(ctx, recipient);
    return mailbox->peer_turns >= LIMIT_PEER_TURNS && mailbox->task_changes == ctx->team->task_changes;
}

static void hold_message(Context *ctx, const Member *recipient, const Message *message)
{
    Mailbox *mailbox = mailbox_get(ctx, recipient->id);
    store_put_number(ctx->store, TEAM_KEY(ctx, TABLE_HELD, recipient->id, message->id), 0);
    record_changed(ctx, mailbox);
    /* The lead is asked only when the first message is held. */
    if (mailbox->held++)
        return;
    const char *text =
        arena_printf(ctx->arena,
                     "Messages from teammates have started %d turns of %s in a row, with no task "
                     "changing. The next, from %s, is held back. Should they go on?",
                     (int)LIMIT_PEER_TURNS, recipient->spec.name, message->from);
    approval_open(ctx, recipient,
                  (Approval){.question = QUESTION_EXCHANGE,
                             .text = text,
                             .on_approve = "the held messages are delivered, and the count starts again",
                             .on_reject = "the held messages bounce, and so do later ones, until a task "
                                          "changes or you write to the member"});
}

bool loop_guard_admit(Context *ctx, const Member *recipient, Message *message)
{
    Mailbox *mailbox = mailbox_get(ctx, recipient->id);
    if (message->sender == LEAD_ID) {
        reset_count(ctx, mailbox);
        return true;
    }
    /* Once one message is held, all later ones are held too, so that they stay in order. */
    if (!mailbox->held && !loop_guard_is_tripped(ctx, recipient->id))
        return true;
    if (mailbox->closed)
        mail_bounce(ctx, message, EXCHANGE_ENDED_MESSAGE, false);
    else
        hold_message(ctx, recipient, message);
    return false;
}

void loop_guard_release(Context *ctx, int64_t recipient, const char *refusal)
{
    Mailbox *mailbox = mailbox_get(ctx, recipient);
    SCAN_EACH (scan, ctx->store, scan_all(TEAM_KEY(ctx, TABLE_HELD, recipient))) {
        Message *message = message_get(ctx, key_last_number(&scan.key));
        store_delete(ctx->store, scan.key);
        mailbox->held--;
        assert_consistent(ctx, mailbox->held >= 0);
        record_changed(ctx, mailbox);
        if (refusal)
            mail_bounce(ctx, message, refusal, true);
        else
            mail_enqueue(ctx, message);
    }
}

void loop_guard_decide(Context *ctx, int64_t recipient, bool approved)
{
    Mailbox *mailbox = mailbox_get(ctx, recipient);
    reset_count(ctx, mailbox);
    mailbox->closed = !approved;
    mailbox->peer_turns = approved ? 0 : LIMIT_PEER_TURNS;
    loop_guard_release(ctx, recipient, approved ? NULL : EXCHANGE_ENDED_MESSAGE);
}
