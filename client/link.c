#include "client/link.h"

#include <fcntl.h>
#include <unistd.h>
#include <zmq.h>

#include "base/files.h"
#include "base/keypair.h"
#include "base/paths.h"
#include "base/zsocket.h"
#include "schemas/codec/msgpack.h"
#include "schemas/protocol.h"

enum {
    /* The broker decrypts a frame all at once, so a larger one would hold up its other clients. */
    LARGEST_WHOLE_FRAME = 4 << 20,
    PIECE_BYTES = 1 << 20,
};

struct Link {
    LinkListener listener;
    void *socket, *monitor;
    guint socket_source, monitor_source;
    char *address;
    int home_fd;
    bool has_sent;
};

/* Returns false if the broker has forgotten this connection, or has sent a frame that cannot be decoded. */
static bool receive_queued_frames(Link *link, LinkLoss *loss)
{
    zmq_msg_t message;
    zmq_msg_init(&message);
    bool is_valid = true;
    while (is_valid && zmq_msg_recv(&message, link->socket, ZMQ_DONTWAIT) >= 0) {
        g_autoptr(Arena) arena = arena_new();
        ReplyFrame frame;
        Bytes bytes = {zmq_msg_data(&message), zmq_msg_size(&message)};
        is_valid = msgpack_decode(&REPLY_FRAME_TYPE, bytes, &frame, arena, NULL);
        if (is_valid)
            link->listener.received(link->listener.data, &frame);
        *loss = is_valid && frame.standby ? LOSS_STANDBY : LOSS_DROPPED;
        is_valid = is_valid && !frame.reset;
    }
    zmq_msg_close(&message);
    return is_valid;
}

static gboolean on_frames(void *data)
{
    Link *link = data;
    LinkLoss loss = LOSS_DROPPED;
    if (receive_queued_frames(link, &loss))
        return G_SOURCE_CONTINUE;
    link->has_sent = false;
    link->listener.lost(link->listener.data, loss);
    return G_SOURCE_CONTINUE;
}

static gboolean on_monitor_event(void *data)
{
    Link *link = data;
    uint16_t event = 0;
    char endpoint;
    zmq_recv(link->monitor, &event, sizeof event, ZMQ_DONTWAIT);
    zmq_recv(link->monitor, &endpoint, sizeof endpoint, ZMQ_DONTWAIT);
    if (event == ZMQ_EVENT_HANDSHAKE_SUCCEEDED) {
        link->listener.connected(link->listener.data);
        return G_SOURCE_CONTINUE;
    }
    receive_queued_frames(link, &(LinkLoss){0});
    LinkLoss loss = event == ZMQ_EVENT_CONNECT_RETRIED         ? LOSS_ABSENT
                    : event == ZMQ_EVENT_DISCONNECTED          ? LOSS_DROPPED
                    : event == ZMQ_EVENT_HANDSHAKE_FAILED_AUTH ? LOSS_DENIED
                                                               : LOSS_HANDSHAKE;
    link->listener.lost(link->listener.data, loss);
    return G_SOURCE_CONTINUE;
}

/* Only the monitor tells why a connection failed. */
static bool attach_monitor(Link *link, void *context)
{
    int events = ZMQ_EVENT_CONNECT_RETRIED | ZMQ_EVENT_DISCONNECTED | ZMQ_EVENT_HANDSHAKE_SUCCEEDED |
                 ZMQ_EVENT_HANDSHAKE_FAILED_AUTH | ZMQ_EVENT_HANDSHAKE_FAILED_PROTOCOL |
                 ZMQ_EVENT_HANDSHAKE_FAILED_NO_DETAIL;
    g_autofree char *address = g_strdup_printf("inproc://monitor-%x-%x", g_random_int(), g_random_int());
    link->monitor = zmq_socket(context, ZMQ_PAIR);
    return link->monitor && zmq_socket_monitor(link->socket, address, events) == 0 &&
           zsocket_set(link->monitor, ZMQ_LINGER, 0) && zmq_connect(link->monitor, address) == 0;
}

static bool set_curve_keys(void *socket, const Credentials *credentials)
{
    KeyPair keys;
    return keypair_from_secret(credentials->secret, &keys) && key_is_valid(credentials->broker_key) &&
           zmq_setsockopt(socket, ZMQ_CURVE_SERVERKEY, credentials->broker_key, KEY_CHARS + 1) == 0 &&
           zmq_setsockopt(socket, ZMQ_CURVE_PUBLICKEY, keys.public, KEY_CHARS + 1) == 0 &&
           zmq_setsockopt(socket, ZMQ_CURVE_SECRETKEY, keys.secret, KEY_CHARS + 1) == 0;
}

Link *link_open(void *context, const Credentials *credentials, const char *address, bool prefers_ipv6,
                const LinkListener *listener)
{
    Link *link = g_new0(Link, 1);
    link->listener = *listener;
    link->address = g_strdup(address);
    link->home_fd = address ? -1 : open(credentials->home, O_PATH | O_DIRECTORY | O_CLOEXEC);
    link->socket = zmq_socket(context, ZMQ_DEALER);
    g_autofree char *path = short_path(link->home_fd, HOME_BROKER_SOCKET);
    g_autofree char *endpoint = address ? g_strdup(address) : g_strconcat("ipc://", path, NULL);
    if ((!address && link->home_fd < 0) || !link->socket || !zsocket_set(link->socket, ZMQ_LINGER, 0) ||
        !zsocket_set(link->socket, ZMQ_SNDHWM, 0) ||
        (address && !zsocket_tune_tcp(link->socket, address, prefers_ipv6)) ||
        !set_curve_keys(link->socket, credentials) || !attach_monitor(link, context) ||
        zmq_connect(link->socket, endpoint) != 0) {
        link_free(link);
        return NULL;
    }
    link->socket_source = zsocket_watch(link->socket, on_frames, link);
    link->monitor_source = zsocket_watch(link->monitor, on_monitor_event, link);
    return link;
}

void link_set_listener(Link *link, const LinkListener *listener)
{
    link->listener = *listener;
}

const char *link_address(const Link *link)
{
    return link->address;
}

void link_free(Link *link)
{
    g_clear_handle_id(&link->socket_source, g_source_remove);
    g_clear_handle_id(&link->monitor_source, g_source_remove);
    /* An event for a monitor that is closed would block libzmq's own thread. */
    if (link->socket)
        zmq_socket_monitor(link->socket, NULL, 0);
    g_clear_pointer(&link->socket, zmq_close);
    g_clear_pointer(&link->monitor, zmq_close);
    if (link->home_fd >= 0)
        close(link->home_fd);
    g_free(link->address);
    g_free(link);
}

/* A piece has no `version`, so that a broker of an earlier release refuses it and does not just ignore it. */
static void send_in_pieces(Link *link, const GByteArray *whole, bool continued)
{
    g_autoptr(GByteArray) bytes = g_byte_array_new();
    for (size_t at = 0; at < whole->len; at += PIECE_BYTES) {
        RequestFrame frame = {.continued = continued || at > 0,
                              .piece = {whole->data + at, MIN(PIECE_BYTES, whole->len - at)},
                              .whole_size = whole->len};
        g_byte_array_set_size(bytes, 0);
        msgpack_encode(&REQUEST_FRAME_TYPE, &frame, bytes);
        zmq_send(link->socket, bytes->data, bytes->len, ZMQ_DONTWAIT);
    }
}

void link_send(Link *link, RequestFrame *frame)
{
    frame->version = PROTOCOL_VERSION;
    frame->continued = link->has_sent;
    link->has_sent = true;
    g_autoptr(GByteArray) bytes = g_byte_array_sized_new(1024);
    msgpack_encode(&REQUEST_FRAME_TYPE, frame, bytes);
    if (bytes->len > LARGEST_WHOLE_FRAME)
        send_in_pieces(link, bytes, frame->continued);
    else
        zmq_send(link->socket, bytes->data, bytes->len, ZMQ_DONTWAIT);
}
