#include "broker/rules/mail/correction.h"

#include "base/text.h"
#include "broker/rules/mail/mail.h"

enum {
    MAX_IGNORING_TURNS = 3,
    MAX_KEPT_CORRECTIONS = 20,
    CORRECTION_BYTES = 16384,
};

static bool is_from_lead(const Context *ctx, const Message *message)
{
    return (message->type == MAIL_MESSAGE || message->type == MAIL_BROADCAST) &&
           (message->sender == LEAD_ID || message->sender == ctx->team->deputy);
}

void correction_on_sent(Context *ctx, const Message *message)
{
    /* The answer to a question is left out, because every later prompt has it anyway. */
    if (message->recipient == LEAD_ID || !is_from_lead(ctx, message) || message->request_id)
        return;
    const Member *member = member_get(ctx, message->recipient);
    if (!member->claim.task)
        return;
    Task *task = task_get(ctx, member->claim.task);
    IntList earlier = task->corrections;
    task->corrections = (IntList){0};
    /* The oldest correction is dropped if the list is full. */
    for (size_t i = earlier.len >= MAX_KEPT_CORRECTIONS; i < earlier.len; i++)
        *LIST_PUSH(ctx->arena, &task->corrections) = earlier.items[i];
    *LIST_PUSH(ctx->arena, &task->corrections) = message->id;
    record_changed(ctx, task);
}

void correction_on_read(Context *ctx, int64_t recipient)
{
    Member *member = recipient == LEAD_ID ? NULL : member_get(ctx, recipient);
    if (!member || !member->claim.ignoring_turns)
        return;
    member->claim.ignoring_turns = 0;
    record_changed(ctx, member);
}

/*
 * The member's oldest unread correction, or NULL. A message sent after a shutdown request does not count: it
 * starts no turn, and bounces when the member exits.
 */
static Message *first_unread(Context *ctx, const Member *member)
{
    INBOX_EACH (message, ctx, member->id) {
        bool is_too_late =
            (member->stopping.shutdown == SHUTDOWN_ASKED || member->stopping.shutdown == SHUTDOWN_AGREED) &&
            message->id > member->stopping.shutdown_request;
        if (is_from_lead(ctx, message) && !is_too_late)
            return message;
    }
    return NULL;
}

bool correction_is_unread(Context *ctx, const Member *member)
{
    return first_unread(ctx, member) != NULL;
}

bool correction_forces_turn(Context *ctx, Member *member)
{
    if (!correction_is_unread(ctx, member))
        return false;
    if (member->claim.ignoring_turns++ < MAX_IGNORING_TURNS)
        return true;
    const char *reason = arena_printf(ctx->arena, "%s ended task %" PRId64 " without reading it",
                                      member->spec.name, member->claim.task);
    for (Message *message; (message = first_unread(ctx, member));)
        mail_bounce(ctx, message, reason, true);
    return false;
}

const Task *task_with_corrections(Context *ctx, const Task *task)
{
    if (!task->corrections.len)
        return task;
    g_autoptr(GString) text = g_string_new(task->spec.description);
    LIST_EACH (id, task->corrections) {
        const Message *message = message_get(ctx, *id);
        g_autofree char *correction = text_clip(message->text, CORRECTION_BYTES);
        /* A correction in any other state will still reach the agent as a message. */
        if (message->state == RECEIPT_READ || message->state == RECEIPT_BOUNCED)
            g_string_append_printf(
                text, "%sWhile this task was under way, the lead wrote:\n\n%s", text->len ? "\n\n" : "",
                message->sender == LEAD_ID ? correction
                                           : arena_take(ctx->arena, text_quote(correction, "> ")));
    }
    Task *corrected = (void *)arena_copy(ctx->arena, task, sizeof *task);
    corrected->spec.description = text->len ? arena_text(ctx->arena, text->str) : NULL;
    return corrected;
}
