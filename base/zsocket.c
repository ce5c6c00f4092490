#include "base/zsocket.h"

#include <string.h>
#include <zmq.h>

enum {
    KEEPALIVE_IDLE_SECONDS = 60,
    KEEPALIVE_INTERVAL_SECONDS = 10,
    RETRANSMIT_TIMEOUT_MS = 20000,
    CONNECT_TIMEOUT_MS = 3000,
};

typedef struct {
    GSource source;
    void *socket;
    void *fd_tag; /* GLib's handle for polling ZMQ_FD */
} SocketSource;

/* ZMQ_FD is edge-triggered and a send can clear it, so only ZMQ_EVENTS reliably shows a message. */
static gboolean has_message(GSource *source)
{
    int events = 0;
    size_t size = sizeof events;
    zmq_getsockopt(((SocketSource *)source)->socket, ZMQ_EVENTS, &events, &size);
    return (events & ZMQ_POLLIN) != 0;
}

static gboolean prepare(GSource *source, int *timeout)
{
    *timeout = -1;
    return has_message(source);
}

/*
 * Reading ZMQ_EVENTS takes two system calls. `prepare` found no message, so only a readable ZMQ_FD can mean a
 * new one.
 */
static gboolean check(GSource *source)
{
    return g_source_query_unix_fd(source, ((SocketSource *)source)->fd_tag) != 0;
}

static gboolean dispatch(GSource *source, GSourceFunc callback, void *data)
{
    return has_message(source) ? callback(data) : G_SOURCE_CONTINUE;
}

guint zsocket_watch(void *socket, GSourceFunc readable, void *data)
{
    static const GSourceFuncs FUNCTIONS = {.prepare = prepare, .check = check, .dispatch = dispatch};
    int fd = -1;
    size_t size = sizeof fd;
    zmq_getsockopt(socket, ZMQ_FD, &fd, &size);

    g_autoptr(GSource) source = g_source_new((GSourceFuncs *)&FUNCTIONS, sizeof(SocketSource));
    ((SocketSource *)source)->socket = socket;
    ((SocketSource *)source)->fd_tag = g_source_add_unix_fd(source, fd, G_IO_IN);
    /*
     * No callback runs the main loop, so GLib need not guard against recursion, which would cost a wake-up
     * for each dispatch.
     */
    g_source_set_can_recurse(source, TRUE);
    g_source_set_callback(source, readable, data, NULL);
    return g_source_attach(source, NULL);
}

bool zsocket_set(void *socket, int option, int value)
{
    return zmq_setsockopt(socket, option, &value, sizeof value) == 0;
}

bool zsocket_tune_tcp(void *socket, const char *endpoint, bool prefers_ipv6)
{
    return zsocket_set(socket, ZMQ_IPV6, prefers_ipv6 || strchr(endpoint, '[') != NULL) &&
           zsocket_set(socket, ZMQ_TCP_KEEPALIVE, 1) &&
           zsocket_set(socket, ZMQ_TCP_KEEPALIVE_IDLE, KEEPALIVE_IDLE_SECONDS) &&
           zsocket_set(socket, ZMQ_TCP_KEEPALIVE_INTVL, KEEPALIVE_INTERVAL_SECONDS) &&
           zsocket_set(socket, ZMQ_TCP_MAXRT, RETRANSMIT_TIMEOUT_MS) &&
           zsocket_set(socket, ZMQ_CONNECT_TIMEOUT, CONNECT_TIMEOUT_MS);
}
