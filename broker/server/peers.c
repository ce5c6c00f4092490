#include "broker/server/peers.h"

#include <stdatomic.h>

#include "base/clock.h"
#include "base/error.h"
#include "schemas/codec/fields.h"
#include "schemas/codec/msgpack.h"

#define MAX_SILENCE (2 * MINUTE)

enum {
    MAX_UNSENT_BYTES = 64 << 20,
    HASH_FACTOR = 8191,
};

/* The bytes that ZeroMQ has queued for a peer. ZeroMQ's thread counts them down as it sends them. */
struct UnsentBytes {
    atomic_size_t bytes;
};

typedef struct {
    GByteArray *bytes;
    struct UnsentBytes *unsent_count;
} OutgoingFrame;

typedef struct {
    Topic topic;
    GQueue waiters;
} WaitQueue;

typedef struct {
    Arena *arena;
    Peer *peer;
    Command command;
    WaitQueue *queue;
    GList peer_link, queue_link;
} Waiter;

struct Peers {
    Router *router;
    GHashTable *by_address;
    /*
     * Maps each address to its UnsentBytes. A count outlives its peer, or else a forgotten peer would get a
     * new allowance.
     */
    GHashTable *unsent_bytes;
    GHashTable *wait_queues;
    GPtrArray *to_flush, *forgotten;
    Arena *brokers_arena;
    TextList brokers;
    unsigned announcement; /* rises with each change to `brokers` */
};

static guint address_hash(const void *address)
{
    return bytes_hash(&(Bytes){zframe_data((zframe_t *)address), zframe_size((zframe_t *)address)});
}

static gboolean address_equal(const void *first, const void *second)
{
    return zframe_eq((zframe_t *)first, (zframe_t *)second);
}

static guint topic_hash(const void *data)
{
    const Topic *topic = data;
    return ((guint)topic->team * HASH_FACTOR + (guint)topic->id) * HASH_FACTOR + topic->kind;
}

static gboolean topic_equal(const void *first, const void *second)
{
    const Topic *a = first, *b = second;
    return a->kind == b->kind && a->team == b->team && a->id == b->id;
}

static void peer_free(void *data)
{
    Peer *peer = data;
    g_assert(!peer->waiting.length);
    zframe_destroy(&peer->address);
    zframe_destroy(&peer->whole);
    g_atomic_rc_box_release(peer->unsent_count);
    g_free(peer->key);
    g_free(peer);
}

Peers *peers_new(Router *router)
{
    Peers *peers = g_new(Peers, 1);
    *peers = (Peers){
        .router = router,
        .by_address = g_hash_table_new(address_hash, address_equal),
        .unsent_bytes =
            g_hash_table_new_full(address_hash, address_equal, frame_free, g_atomic_rc_box_release),
        .wait_queues = g_hash_table_new_full(topic_hash, topic_equal, g_free, NULL),
        .to_flush = g_ptr_array_new(),
        .forgotten = g_ptr_array_new_with_free_func(peer_free),
        .brokers_arena = arena_new(),
    };
    return peers;
}

static void waiter_remove(Peers *peers, Waiter *waiter)
{
    g_queue_unlink(&waiter->peer->waiting, &waiter->peer_link);
    g_queue_unlink(&waiter->queue->waiters, &waiter->queue_link);
    if (!waiter->queue->waiters.length)
        g_hash_table_remove(peers->wait_queues, waiter->queue);
    arena_free(waiter->arena);
}

static void forget_peer(Peers *peers, Peer *peer)
{
    if (peer->forgotten)
        return;
    peer->forgotten = true;
    while (peer->waiting.head)
        waiter_remove(peers, g_queue_peek_head(&peer->waiting));
    g_hash_table_remove(peers->by_address, peer->address);
    g_ptr_array_add(peers->forgotten, peer);
}

static gboolean is_count_unused(void *address, void *unsent_count, void *peers)
{
    return !((struct UnsentBytes *)unsent_count)->bytes &&
           !g_hash_table_contains(((Peers *)peers)->by_address, address);
}

void peers_forget_silent(Peers *peers, int64_t clock)
{
    g_autoptr(GList) all = g_hash_table_get_values(peers->by_address);
    for (GList *at = all; at; at = at->next)
        if (((Peer *)at->data)->last_heard < clock - MAX_SILENCE)
            forget_peer(peers, at->data);
    g_hash_table_foreach_remove(peers->unsent_bytes, is_count_unused, peers);
}

void peers_free(Peers *peers)
{
    peers_forget_silent(peers, INT64_MAX);
    g_hash_table_destroy(peers->by_address);
    g_hash_table_destroy(peers->unsent_bytes);
    g_hash_table_destroy(peers->wait_queues);
    g_ptr_array_unref(peers->to_flush);
    g_ptr_array_unref(peers->forgotten);
    arena_free(peers->brokers_arena);
    g_free(peers);
}

static void outgoing_free(void *data)
{
    OutgoingFrame *frame = data;
    g_assert(frame->unsent_count->bytes >= frame->bytes->len);
    frame->unsent_count->bytes -= frame->bytes->len;
    g_atomic_rc_box_release(frame->unsent_count);
    g_byte_array_unref(frame->bytes);
    g_free(frame);
}

static bool send_frame(Peers *peers, Peer *peer, ReplyFrame *replies)
{
    if (peer->unsent_count->bytes > MAX_UNSENT_BYTES && !replies->reset)
        return false;
    if (peer->announcement != peers->announcement || replies->standby)
        replies->brokers = peers->brokers;
    peer->announcement = peers->announcement;
    OutgoingFrame *frame = g_new(OutgoingFrame, 1);
    *frame = (OutgoingFrame){g_byte_array_new(), g_atomic_rc_box_acquire(peer->unsent_count)};
    msgpack_encode(&REPLY_FRAME_TYPE, replies, frame->bytes);
    peer->unsent_count->bytes += frame->bytes->len;
    g_autoptr(GBytes) body =
        g_bytes_new_with_free_func(frame->bytes->data, frame->bytes->len, outgoing_free, frame);
    return router_send(peers->router, peer->address, body);
}

static struct UnsentBytes *acquire_unsent_count(Peers *peers, zframe_t *address)
{
    struct UnsentBytes *unsent_count = g_hash_table_lookup(peers->unsent_bytes, address);
    if (!unsent_count) {
        unsent_count = g_atomic_rc_box_new0(struct UnsentBytes);
        g_hash_table_insert(peers->unsent_bytes, zframe_dup(address), unsent_count);
    }
    return g_atomic_rc_box_acquire(unsent_count);
}

Peer *peers_find_or_add(Peers *peers, const Incoming *incoming, bool continued, int64_t clock)
{
    Peer *peer = g_hash_table_lookup(peers->by_address, incoming->address);
    /*
     * A client may take the address of one that has left, and must not get the replies that were meant for
     * that one.
     */
    if (peer && !g_str_equal(peer->key, incoming->key))
        forget_peer(peers, g_steal_pointer(&peer));
    if (!peer) {
        peer = g_new0(Peer, 1);
        peer->address = zframe_dup(incoming->address);
        peer->key = g_strdup(incoming->key);
        peer->unsent_count = acquire_unsent_count(peers, incoming->address);
        if (continued || peer->unsent_count->bytes > MAX_UNSENT_BYTES) {
            send_frame(peers, peer, &(ReplyFrame){.reset = true});
            peer_free(peer);
            return NULL;
        }
        g_hash_table_insert(peers->by_address, peer->address, peer);
    }
    peer->last_heard = clock;
    return peer;
}

void peers_turn_away(Peers *peers, Peer *peer, const char *cause)
{
    send_frame(peers, peer, &(ReplyFrame){.reset = true, .standby = cause});
    forget_peer(peers, peer);
}

void peers_reset_all(Peers *peers)
{
    g_autoptr(GList) all = g_hash_table_get_values(peers->by_address);
    for (GList *at = all; at; at = at->next)
        peers_turn_away(peers, at->data, NULL);
}

void peers_announce_brokers(Peers *peers, TextList addresses)
{
    bool is_same = addresses.len == peers->brokers.len;
    for (size_t i = 0; is_same && i < addresses.len; i++)
        is_same = g_str_equal(addresses.items[i], peers->brokers.items[i]);
    if (is_same)
        return;
    arena_free(peers->brokers_arena);
    peers->brokers_arena = arena_new();
    peers->brokers = (TextList){0};
    LIST_EACH (address, addresses)
        *LIST_PUSH(peers->brokers_arena, &peers->brokers) = arena_text(peers->brokers_arena, *address);
    peers->announcement++;
}

Peer *peers_find(Peers *peers, zframe_t *address, const char *key)
{
    Peer *peer = g_hash_table_lookup(peers->by_address, address);
    return peer && g_str_equal(peer->key, key) ? peer : NULL;
}

bool peer_add_piece(Peer *peer, const RequestFrame *frame, zframe_t **whole, GError **error)
{
    if (frame->whole_size < 1 || frame->whole_size > LIMIT_FRAME_BYTES)
        return fail(error, ERROR_LIMIT, "a frame has from 1 to %d bytes", (int)LIMIT_FRAME_BYTES);
    if (!peer->whole) {
        peer->whole = zframe_new(NULL, (size_t)frame->whole_size);
        peer->whole_filled = 0;
    }
    size_t size = zframe_size(peer->whole);
    if (size != (size_t)frame->whole_size || frame->piece.size > size - peer->whole_filled) {
        zframe_destroy(&peer->whole);
        return fail(error, ERROR_INVALID, "the pieces of a frame do not add up to its `whole_size`");
    }
    memcpy(zframe_data(peer->whole) + peer->whole_filled, frame->piece.data, frame->piece.size);
    peer->whole_filled += frame->piece.size;
    *whole = peer->whole_filled == size ? g_steal_pointer(&peer->whole) : NULL;
    return true;
}

void peers_queue(Peers *peers, Peer *peer, const Reply *reply, Arena *arena)
{
    if (!peer->outgoing.len)
        g_ptr_array_add(peers->to_flush, peer);
    *LIST_PUSH(arena, &peer->outgoing) = *reply;
}

void peers_flush(Peers *peers)
{
    for (guint i = 0; i < peers->to_flush->len; i++) {
        Peer *peer = peers->to_flush->pdata[i];
        if (!peer->forgotten && !send_frame(peers, peer, &(ReplyFrame){.replies = peer->outgoing}))
            forget_peer(peers, peer);
        peer->outgoing = (ReplyList){0};
        peer->answered_bytes = 0;
    }
    g_ptr_array_set_size(peers->to_flush, 0);
    g_ptr_array_set_size(peers->forgotten, 0);
}

bool peers_park(Peers *peers, Peer *peer, const Command *command, Topic topic)
{
    g_assert(topic.kind != TOPIC_WHOLE_TEAM);
    if (peer->forgotten || peer->waiting.length >= LIMIT_WAITING_REQUESTS)
        return false;
    WaitQueue *queue = g_hash_table_lookup(peers->wait_queues, &topic);
    if (!queue) {
        queue = g_new0(WaitQueue, 1);
        queue->topic = topic;
        g_hash_table_add(peers->wait_queues, queue);
    }
    Arena *arena = arena_new();
    Waiter *waiter = ARENA_NEW(arena, Waiter);
    *waiter = (Waiter){arena, peer, *command, queue, {.data = waiter}, {.data = waiter}};
    record_detach(&REQUEST_TYPE, &waiter->command.request, arena);
    /*
     * The team is fixed by id, because a name or a directory could come to mean another team while the
     * request waits.
     */
    waiter->command.request.choice.team_id = topic.team;
    g_queue_push_tail_link(&peer->waiting, &waiter->peer_link);
    g_queue_push_tail_link(&queue->waiters, &waiter->queue_link);
    return true;
}

static void wake_waiter(Peers *peers, Waiter *waiter, WakeCallback woken, void *data)
{
    woken(data, waiter->peer, &waiter->command);
    waiter_remove(peers, waiter);
}

/*
 * Wakes the waiting requests of a whole team or of a revoked key. This visits every peer, but such effects
 * are rare.
 */
static void wake_matching(Peers *peers, int64_t team, const char *key, WakeCallback woken, void *data)
{
    GHashTableIter all;
    g_hash_table_iter_init(&all, peers->by_address);
    for (Peer *peer; g_hash_table_iter_next(&all, NULL, (void **)&peer);) {
        for (GList *at = peer->waiting.head, *next; at; at = next) {
            Waiter *waiter = at->data;
            next = at->next;
            if (key ? g_str_equal(peer->key, key) : waiter->queue->topic.team == team)
                wake_waiter(peers, waiter, woken, data);
        }
    }
}

void peers_wake(Peers *peers, const Effects *effects, WakeCallback woken, void *data)
{
    LIST_EACH (topic, effects->topics) {
        if (topic->kind == TOPIC_WHOLE_TEAM)
            wake_matching(peers, topic->team, NULL, woken, data);
        for (WaitQueue *queue; (queue = g_hash_table_lookup(peers->wait_queues, topic));)
            wake_waiter(peers, g_queue_peek_head(&queue->waiters), woken, data);
    }
    LIST_EACH (change, effects->leases)
        if (!change->length)
            wake_matching(peers, 0, change->key, woken, data);
}
