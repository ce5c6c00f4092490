#include "tests/bench/load/wire.h"

#include <zmq.h>

#include "base/keypair.h"
#include "base/zsocket.h"
#include "schemas/codec/msgpack.h"

struct Wire {
    WireListener listener;
    Watch watch;
    void *socket;
    Arena *arena; /* of the frame */
    RequestFrame frame;
    int64_t last_id, last_seq;
    bool greeted;
};

static void *new_context(G_GNUC_UNUSED void *unused)
{
    void *context = zmq_ctx_new();
    zmq_ctx_set(context, ZMQ_MAX_SOCKETS, LIMIT_BROKER_WORKERS);
    return context;
}

/* An id says which request it is for. */
void wire_add(Wire *wire, Op op, const void *request)
{
    *LIST_PUSH(wire->arena, &wire->frame.requests) = (Request){
        .id = ++wire->last_id * OP_COUNT + op,
        .op = OPS[op].name,
        .seq = OPS[op].writes ? ++wire->last_seq : 0,
        .body = msgpack_encode_in(OPS[op].request, request, wire->arena),
    };
}

void wire_end_frame(Wire *wire)
{
    if (!wire->frame.requests.len)
        return;
    Bytes bytes = msgpack_encode_in(&REQUEST_FRAME_TYPE, &wire->frame, wire->arena);
    if (zmq_send(wire->socket, bytes.data, bytes.size, 0) < 0)
        give_up("cannot write to the broker: %s", zmq_strerror(zmq_errno()));
    wire->frame.requests = (RequestList){0};
    wire->frame.continued = true;
    arena_free(wire->arena);
    wire->arena = arena_new();
}

static void take_frame(Wire *wire, Bytes bytes)
{
    g_autoptr(Arena) arena = arena_new();
    ReplyFrame frame;
    if (!msgpack_decode(&REPLY_FRAME_TYPE, bytes, &frame, arena, NULL) || frame.reset)
        give_up("the broker has dropped a connection");
    LIST_EACH (reply, frame.replies) {
        Op op = (Op)(reply->id % OP_COUNT);
        void *record = arena_alloc(arena, OPS[op].reply->size);
        if (reply->code || !msgpack_decode(OPS[op].reply, reply->body, record, arena, NULL))
            give_up("%s failed: %s", OPS[op].name, reply->code ? reply->message : "its reply makes no sense");
        /* Writes are answered in order. */
        wire->frame.ack += OPS[op].writes;
        if (wire->greeted)
            wire->listener.answered(wire->listener.data, op, record);
        wire->greeted = true;
    }
}

/* A send can take away the descriptor's signal, so it always ends with a read that finds nothing. */
void wire_flush(Wire *wire)
{
    bool any = false;
    zmq_msg_t message;
    zmq_msg_init(&message);
    for (wire_end_frame(wire); zmq_msg_recv(&message, wire->socket, ZMQ_DONTWAIT) >= 0;
         wire_end_frame(wire)) {
        any = true;
        take_frame(wire, (Bytes){zmq_msg_data(&message), zmq_msg_size(&message)});
    }
    zmq_msg_close(&message);
    if (any && wire->listener.drained)
        wire->listener.drained(wire->listener.data);
}

static void on_readable(void *wire)
{
    wire_flush(wire);
}

Wire *wire_open(Loop *loop, int worker, WireListener listener)
{
    static GOnce context = G_ONCE_INIT;
    Wire *wire = g_new(Wire, 1);
    *wire = (Wire){listener,
                   {on_readable, wire},
                   zmq_socket(g_once(&context, new_context, NULL), ZMQ_DEALER),
                   arena_new(),
                   .frame = {.version = PROTOCOL_VERSION, .client = g_get_real_time()}};
    g_autofree char *endpoint = g_strconcat("ipc://", loop->address, NULL);
    KeyPair keys;
    int fd;
    if (g_strv_length(loop->keys) <= (guint)worker + 1 || !keypair_from_secret(loop->keys[worker + 1], &keys))
        give_up("standard input has no key for worker %d", worker);
    if (!wire->socket || !zsocket_set(wire->socket, ZMQ_LINGER, 0) ||
        zmq_setsockopt(wire->socket, ZMQ_CURVE_SERVERKEY, loop->keys[0], KEY_CHARS + 1) ||
        zmq_setsockopt(wire->socket, ZMQ_CURVE_PUBLICKEY, keys.public, KEY_CHARS + 1) ||
        zmq_setsockopt(wire->socket, ZMQ_CURVE_SECRETKEY, keys.secret, KEY_CHARS + 1) ||
        zmq_connect(wire->socket, endpoint) ||
        zmq_getsockopt(wire->socket, ZMQ_FD, &fd, &(size_t){sizeof fd}))
        give_up("cannot connect to the broker at %s: %s", loop->address, zmq_strerror(zmq_errno()));
    loop_watch(loop, fd, &wire->watch);
    wire_add(wire, OP_PING, &(Ping){0});
    for (wire_flush(wire); !wire->greeted;)
        loop_turn(loop);
    return wire;
}

void wire_close(Wire *wire)
{
    zmq_close(wire->socket);
    arena_free(wire->arena);
    g_free(wire);
}
