#include "worker-shim/worker/inbox.h"

#include <string.h>

#include "schemas/codec/fields.h"

enum {
    /* The most text in one prompt or tool result, unless a single message is longer. */
    MAX_TAKEN_BYTES = 256 << 10,
};

typedef struct {
    Arena *arena;
    Message message;
} QueuedMessage;

struct Inbox {
    Client *client;
    void (*arrived)(void *data);
    void *data;
    GQueue queue;
    size_t bytes;
    int64_t cursor, newest, call;
};

static void read_more(Inbox *inbox);

static size_t text_size(const Message *message)
{
    return message->text ? strlen(message->text) : 0;
}

static bool starts_turn(const Message *message)
{
    return message->type != MAIL_SHUTDOWN_REQUEST && message->type != MAIL_HINT &&
           message->type != MAIL_PLAN_APPROVAL_RESPONSE;
}

static bool is_selected(const Message *message, MailSelection which)
{
    if (which == TAKE_FOR_STEERING)
        return message->type != MAIL_PLAN_APPROVAL_RESPONSE;
    return which == TAKE_ALL || starts_turn(message) == (which == TAKE_FOR_TURN);
}

static QueuedMessage *queued_new(Inbox *inbox, const Message *message)
{
    Arena *arena = arena_new();
    QueuedMessage *queued = ARENA_NEW(arena, QueuedMessage);
    *queued = (QueuedMessage){arena, *message};
    record_detach(&MESSAGE_TYPE, &queued->message, arena);
    inbox->bytes += text_size(message);
    return queued;
}

static void on_feed(void *data, const void *reply, const GError *error)
{
    Inbox *inbox = data;
    const Feed *feed = reply;
    /* Whatever ends the feed also ends the shim's watch on its assignment, which handles the failure. */
    if (error || feed->ended)
        return;
    LIST_EACH (message, feed->messages) {
        g_queue_push_tail(&inbox->queue, queued_new(inbox, message));
        inbox->newest = MAX(inbox->newest, message->id);
    }
    inbox_receipt(inbox, feed->messages, RECEIPT_DELIVERED);
    inbox->cursor = feed->cursor;
    inbox->call = 0;
    read_more(inbox);
    inbox->arrived(inbox->data);
}

/* Reading pauses while the inbox is full, and the broker keeps the further messages. */
static void read_more(Inbox *inbox)
{
    if (!inbox->call && inbox->bytes < LIMIT_PAGE_BYTES && inbox->queue.length < LIMIT_PAGE_ITEMS)
        inbox->call = client_send_retrying(
            inbox->client, OP_FEED_READ,
            &(FeedRead){.stream = FEED_INBOX, .after = inbox->cursor, .wait = true}, on_feed, inbox);
}

Inbox *inbox_new(Client *client, void (*arrived)(void *data), void *data)
{
    Inbox *inbox = g_new(Inbox, 1);
    *inbox = (Inbox){.client = client, .arrived = arrived, .data = data};
    read_more(inbox);
    return inbox;
}

void inbox_free(Inbox *inbox)
{
    client_forget(inbox->client, inbox->call);
    for (QueuedMessage *queued; (queued = g_queue_pop_head(&inbox->queue));)
        arena_free(queued->arena);
    g_free(inbox);
}

MailSummary inbox_summary(const Inbox *inbox)
{
    MailSummary summary = {.newest = inbox->newest, .any = inbox->queue.length > 0};
    for (GList *at = inbox->queue.head; at && !summary.first; at = at->next) {
        const Message *message = &((QueuedMessage *)at->data)->message;
        summary.first = starts_turn(message) ? message->id : 0;
        summary.for_steering |= is_selected(message, TAKE_FOR_STEERING);
    }
    return summary;
}

static void take_at(Inbox *inbox, GList *at, Message *taken, Arena *arena)
{
    QueuedMessage *queued = at->data;
    *taken = queued->message;
    record_detach(&MESSAGE_TYPE, taken, arena);
    inbox->bytes -= text_size(taken);
    g_queue_delete_link(&inbox->queue, at);
    arena_free(queued->arena);
}

const Message *inbox_take_reply(Inbox *inbox, int64_t question, Arena *arena)
{
    for (GList *at = inbox->queue.head; at; at = at->next) {
        const Message *message = &((QueuedMessage *)at->data)->message;
        if (message->request_id != question ||
            (message->type != MAIL_NOTICE && !message_answers_question(message)))
            continue;
        Message *taken = ARENA_NEW(arena, Message);
        take_at(inbox, at, taken, arena);
        read_more(inbox);
        return taken;
    }
    return NULL;
}

MessageList inbox_take(Inbox *inbox, MailSelection which, Arena *arena)
{
    MessageList taken = {0};
    size_t bytes = 0;
    for (GList *at = inbox->queue.head, *next; at && bytes < MAX_TAKEN_BYTES; at = next) {
        QueuedMessage *queued = at->data;
        next = at->next;
        if (which == TAKE_FOR_TURN && taken.len && queued->message.type == MAIL_SHUTDOWN_REQUEST)
            break;
        if (!is_selected(&queued->message, which))
            continue;
        Message *message = LIST_PUSH(arena, &taken);
        take_at(inbox, at, message, arena);
        bytes += text_size(message);
    }
    read_more(inbox);
    return taken;
}

void inbox_put_back(Inbox *inbox, MessageList messages)
{
    for (size_t i = messages.len; i > 0; i--)
        g_queue_push_head(&inbox->queue, queued_new(inbox, &messages.items[i - 1]));
}

void inbox_receipt(Inbox *inbox, MessageList messages, Receipt state)
{
    g_autoptr(Arena) arena = arena_new();
    MessageMark mark = {.state = state};
    LIST_EACH (message, messages)
        *LIST_PUSH(arena, &mark.ids) = message->id;
    if (mark.ids.len)
        client_send_retrying(inbox->client, OP_MESSAGE_MARK, &mark, NULL, NULL);
}
