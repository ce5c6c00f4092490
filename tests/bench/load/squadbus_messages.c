/* Messages through squadbus: pair N is the workers w(2N) and w(2N+1). */
#include <string.h>

#include "tests/bench/load/messages.h"
#include "tests/bench/load/wire.h"

typedef struct {
    Route *route;
    char *recipient;
    Wire *sender, *receiver;
    GQueue receipts; /* how many messages each unanswered receipt marks as read */
} Ends;

static void read_on(Ends *ends, int64_t cursor)
{
    wire_add(ends->receiver, OP_FEED_READ, &(FeedRead){.stream = FEED_INBOX, .after = cursor, .wait = true});
}

/*
 * These are the frames of a shim whose agent takes no time. The receipt `delivered` goes with the next read
 * of the inbox, and the receipt `read` follows in a frame of its own.
 */
static void take_feed(Ends *ends, const Feed *feed)
{
    g_autofree int64_t *ids = g_new(int64_t, feed->messages.len);
    IntList received = {.items = ids};
    LIST_EACH (message, feed->messages) {
        route_received(ends->route, message->text, strlen(message->text));
        ids[received.len++] = message->id;
    }
    wire_add(ends->receiver, OP_MESSAGE_MARK, &(MessageMark){received, RECEIPT_DELIVERED});
    read_on(ends, feed->cursor);
    wire_end_frame(ends->receiver);
    wire_add(ends->receiver, OP_MESSAGE_MARK, &(MessageMark){received, RECEIPT_READ});
    g_queue_push_tail(&ends->receipts, GSIZE_TO_POINTER(0));
    g_queue_push_tail(&ends->receipts, GSIZE_TO_POINTER(received.len));
}

static void on_answered(void *data, Op op, const void *reply)
{
    Ends *ends = data;
    if (op == OP_FEED_READ) {
        take_feed(ends, reply);
    } else if (op == OP_MESSAGE_MARK) {
        route_acknowledged(ends->route, (int64_t)GPOINTER_TO_SIZE(g_queue_pop_head(&ends->receipts)));
    } else {
        route_confirmed(ends->route);
    }
}

static void on_drained(void *ends)
{
    route_advance(((Ends *)ends)->route);
}

static void *open_ends(Loop *loop, Route *route, int number)
{
    Ends *ends = g_new(Ends, 1);
    *ends = (Ends){.route = route, .recipient = g_strdup_printf("w%d", 2 * number + 1)};
    WireListener listener = {on_answered, on_drained, ends};
    ends->sender = wire_open(loop, 2 * number, listener);
    ends->receiver = wire_open(loop, 2 * number + 1, listener);
    read_on(ends, 0);
    wire_flush(ends->receiver);
    return ends;
}

static void add(void *data, const char *body)
{
    Ends *ends = data;
    wire_add(ends->sender, OP_MESSAGE_SEND, &(MessageSend){.to = ends->recipient, .text = body});
}

static void flush(void *ends)
{
    wire_flush(((Ends *)ends)->sender);
}

static void close_ends(void *data)
{
    Ends *ends = data;
    wire_close(ends->sender);
    wire_close(ends->receiver);
    g_free(ends->recipient);
    g_free(ends);
}

const Carrier SQUADBUS_CARRIER = {open_ends, add, flush, close_ends};
