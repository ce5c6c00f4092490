#include "worker-shim/proxy/connection.h"

#include <errno.h>
#include <inttypes.h>
#include <netinet/tcp.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/files.h"
#include "worker-shim/proxy/flow.h"
#include "worker-shim/proxy/http.h"

#define HEAD_TIMEOUT (30 * SECOND)
#define DIAL_TIMEOUT (30 * SECOND)
#define NEXT_ADDRESS_TIMEOUT (2 * SECOND)
#define ADMISSION_INTERVAL (SECOND / 10)
/* An open connection may be silent for any time. Once one side has closed, the other has only this long. */
#define HALF_CLOSED_TIMEOUT (5 * MINUTE)

enum {
    MAX_PUMP_ROUNDS = 16, /* per turn of the main loop, so that a download does not starve the shim */
    STATUS_OK = 200,
    STATUS_REDIRECTION = 300,
    STATUS_BAD_REQUEST = 400,
    STATUS_FORBIDDEN = 403,
    STATUS_BAD_GATEWAY = 502,
};

/* How a side's next bytes are interpreted. */
typedef enum {
    READ_NOTHING,
    READ_REQUEST,
    READ_TUNNEL_REPLY,
    READ_RESPONSE,
    READ_CHUNK_SIZE,
    READ_BYTES,
    READ_TO_DROP,
    READ_ENDED, /* the input has ended, and the other side has not been told yet */
    READ_DONE,
} Expecting;

typedef struct {
    int fd;
    void *tag;
    GIOCondition events;
    Expecting expecting;
    int64_t bytes_left; /* for READ_BYTES */
    Flow flow;          /* the bytes from this side to the other */
} Side;

struct Connection {
    GSource source;
    ConnectionContext *context;
    GList link;
    Side client, server;
    bool awaits_admission, is_dialling, is_broken;

    Arena *arena;
    HttpRequest request;
    Permit permit;
    Upstream upstream;
    AddressList untried_addresses;
    int dial_errno; /* from the last address that was tried */
    bool is_direct; /* the client came by a granted loopback port, and speaks no HTTP to us */
};

static void set_timeout(Connection *connection, int64_t timeout)
{
    g_source_set_ready_time(&connection->source,
                            timeout ? g_get_monotonic_time() + timeout * G_TIME_SPAN_MILLISECOND : -1);
}

/* poll reports a hang-up even if no event is asked for, so a descriptor that we ignore must be removed. */
static void watch_side(Connection *connection, Side *side, GIOCondition events)
{
    if (events == side->events)
        return;
    if (side->tag)
        g_source_remove_unix_fd(&connection->source, side->tag);
    side->tag = events ? g_source_add_unix_fd(&connection->source, side->fd, events) : NULL;
    side->events = events;
}

static bool wants_input(const Side *side)
{
    return side->expecting != READ_NOTHING && side->expecting < READ_ENDED && !flow_has_output(&side->flow);
}

static void watch_both(Connection *connection)
{
    Side *client = &connection->client, *server = &connection->server;
    bool wants_server_writable = connection->is_dialling || flow_has_output(&client->flow);
    watch_side(connection, client,
               (wants_input(client) ? G_IO_IN : 0) | (flow_has_output(&server->flow) ? G_IO_OUT : 0));
    watch_side(connection, server,
               (wants_input(server) ? G_IO_IN : 0) | (wants_server_writable ? G_IO_OUT : 0));
}

static void close_side(Connection *connection, Side *side)
{
    watch_side(connection, side, 0);
    descriptor_close(g_steal_fd(&side->fd));
    connection->is_dialling = false;
}

/*
 * The client's bytes are still read, because closing with unread bytes would reset the connection and lose
 * the response.
 */
static void send_error_response(Connection *connection, int status, const char *message)
{
    close_side(connection, &connection->server);
    flow_clear(&connection->client.flow);
    if (!connection->is_direct)
        flow_put(&connection->server.flow, http_response_new(status, message, connection->arena));
    connection->server.expecting = READ_ENDED;
    if (connection->client.expecting < READ_ENDED)
        connection->client.expecting = READ_TO_DROP;
    /* A direct client gets no response, so its connection closes at once. A timeout of 0 would mean never. */
    set_timeout(connection, connection->is_direct ? 1 : HEAD_TIMEOUT);
}

static void fail_unreachable(Connection *connection, const char *reason)
{
    Arena *arena = connection->arena;
    send_error_response(connection, STATUS_BAD_GATEWAY,
                        arena_printf(arena, "squadbus cannot reach %s%s: %s",
                                     host_port_text(connection->request.target, arena),
                                     connection->upstream.place.host ? " through the user's proxy" : "",
                                     reason));
}

static void refuse_target(Connection *connection, const char *reason)
{
    HostPort place = connection->request.target;
    /*
     * These two hosts keep their port: alone, `localhost` is not a valid grant, and `open` grants everything.
     */
    bool needs_port = g_str_equal(place.host, LOCALHOST) || g_str_equal(place.host, NETWORK_OPEN);
    if ((place.port == HTTP_PORT || place.port == HTTPS_PORT) && !needs_port)
        place.port = 0;
    const char *grant = host_port_text(place, connection->arena);
    send_error_response(
        connection, STATUS_FORBIDDEN,
        arena_printf(connection->arena,
                     "squadbus refused %s: %s. Do without it, or ask the lead for `lead allow %s`", grant,
                     reason, grant));
    if (connection->permit != PERMIT_UNNEEDED)
        connection->context->refused(connection->context->data, grant);
}

static void dial_next(Connection *connection)
{
    AddressList *untried_addresses = &connection->untried_addresses;
    int port =
        (connection->upstream.place.host ? connection->upstream.place : connection->request.target).port;
    close_side(connection, &connection->server);
    for (; untried_addresses->len && !connection->is_dialling;
         untried_addresses->items++, untried_addresses->len--) {
        connection->server.fd = address_dial(untried_addresses->items, port);
        connection->is_dialling = connection->server.fd >= 0;
        connection->dial_errno = connection->is_dialling ? ETIMEDOUT : errno;
    }
    if (connection->is_dialling)
        set_timeout(connection, untried_addresses->len ? NEXT_ADDRESS_TIMEOUT : DIAL_TIMEOUT);
    else
        fail_unreachable(connection, connection->dial_errno ? g_strerror(connection->dial_errno)
                                                            : "the name has no address");
}

static void on_upstream_resolved(void *data, AddressList addresses)
{
    Connection *connection = data;
    LIST_EACH (address, addresses)
        *LIST_PUSH(connection->arena, &connection->untried_addresses) = *address;
    dial_next(connection);
    watch_both(connection);
}

static void dial_upstream(Connection *connection)
{
    connection->untried_addresses = (AddressList){0};
    resolver_ask(connection->context->resolver, connection->upstream.place.host, on_upstream_resolved,
                 connection);
}

static void on_target_resolved(void *data, AddressList addresses)
{
    Connection *connection = data;
    LIST_EACH (address, addresses)
        if (connection->permit == PERMIT_NAMED || address_is_public(address))
            *LIST_PUSH(connection->arena, &connection->untried_addresses) = *address;
    if (addresses.len && !connection->untried_addresses.len)
        refuse_target(connection, "it leads to this machine or a private network");
    else if (connection->upstream.place.host)
        dial_upstream(connection);
    else
        dial_next(connection);
    watch_both(connection);
}

/*
 * The user's proxy resolves names itself, but a name that only a wildcard allows is still checked here first.
 */
static void route_request(Connection *connection)
{
    const ConnectionContext *context = connection->context;
    HostPort target = connection->request.target;
    connection->client.expecting = READ_NOTHING;
    connection->permit = allowlist_permit(&context->allowlist, target);
    Admission admission =
        connection->permit < PERMIT_WILDCARD ? ADMIT_NOW : context->admit(context->data, target.host);
    connection->awaits_admission = admission == ADMIT_LATER;
    set_timeout(connection, connection->awaits_admission ? ADMISSION_INTERVAL : 0);
    if (connection->awaits_admission)
        return;
    if (connection->permit < PERMIT_WILDCARD)
        refuse_target(connection, "this sandbox may not reach it");
    else if (admission == ADMIT_NEVER)
        fail_unreachable(connection, "the login has just been refreshed; read it again");
    else if (!allowlist_upstream(&context->allowlist, target, connection->request.is_tunnel,
                                 &connection->upstream, connection->arena))
        fail_unreachable(connection,
                         "the user's own proxy is not an http:// URL, which needs --sandbox-network open");
    else if (connection->upstream.place.host && connection->permit != PERMIT_WILDCARD)
        dial_upstream(connection);
    else
        resolver_ask(context->resolver, target.host, on_target_resolved, connection);
}

static void relay_bytes(Side *side, int64_t count)
{
    side->expecting = READ_BYTES;
    side->bytes_left = count;
}

static void open_tunnel(Connection *connection)
{
    if (!connection->is_direct)
        flow_put(&connection->server.flow, "HTTP/1.1 200 Connection established\r\n\r\n");
    relay_bytes(&connection->client, FLOW_UNLIMITED);
    relay_bytes(&connection->server, FLOW_UNLIMITED);
    set_timeout(connection, 0);
}

/* Streamed data must not wait to be batched, and a peer that has vanished must be noticed. */
static void set_socket_options(int fd)
{
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    setsockopt(fd, SOL_SOCKET, SO_KEEPALIVE, &(int){1}, sizeof(int));
}

static void finish_dialling(Connection *connection)
{
    const HttpRequest *request = &connection->request;
    Side *client = &connection->client, *server = &connection->server;
    const char *proxy_fields = connection->upstream.place.host ? connection->upstream.fields : NULL;
    getsockopt(server->fd, SOL_SOCKET, SO_ERROR, &connection->dial_errno, &(socklen_t){sizeof(int)});
    if (connection->dial_errno) {
        dial_next(connection);
        return;
    }
    connection->is_dialling = false;
    set_socket_options(server->fd);
    if (request->is_tunnel && !proxy_fields) {
        open_tunnel(connection);
        return;
    }
    flow_put(&client->flow, http_request_write(request, proxy_fields, connection->arena));
    server->expecting = request->is_tunnel ? READ_TUNNEL_REPLY : READ_RESPONSE;
    set_timeout(connection, request->is_tunnel ? DIAL_TIMEOUT : 0);
    if (!request->is_tunnel && request->body_size == HTTP_CHUNKED)
        client->expecting = READ_CHUNK_SIZE;
    else if (!request->is_tunnel && request->body_size)
        relay_bytes(client, request->body_size);
    else if (!request->is_tunnel)
        client->expecting = READ_TO_DROP;
}

static void on_request(Connection *connection, const GString *head)
{
    if (http_request_parse(head->str, head->len, &connection->request, connection->arena))
        route_request(connection);
    else
        send_error_response(
            connection, STATUS_BAD_REQUEST,
            "squadbus's proxy takes only CONNECT HOST:PORT, and well-formed requests for http:// URLs");
}

static void on_tunnel_reply(Connection *connection, const char *head)
{
    int status = http_response_status(head);
    if (status >= STATUS_OK && status < STATUS_REDIRECTION)
        open_tunnel(connection);
    else
        fail_unreachable(connection, arena_printf(connection->arena, "it answered with status %d", status));
}

static void on_response(Connection *connection, const char *head)
{
    g_autoptr(Arena) arena = arena_new();
    int status = http_response_status(head);
    if (!status) {
        fail_unreachable(connection, "its answer is not HTTP");
        return;
    }
    flow_put(&connection->server.flow, status < STATUS_OK ? head : http_response_closing(head, arena));
    if (status >= STATUS_OK)
        relay_bytes(&connection->server, FLOW_UNLIMITED);
}

/* An empty line is the end of the previous chunk. Trailers are dropped. */
static void on_chunk_size(Connection *connection, const char *line)
{
    if (g_str_equal(line, "\r\n"))
        return;
    int64_t size = http_chunk_size(line);
    connection->is_broken |= size < 0;
    if (size < 0)
        return;
    g_autofree char *size_line = g_strdup_printf("%" PRIx64 "\r\n%s", (uint64_t)size, size ? "" : "\r\n");
    flow_put(&connection->client.flow, size_line);
    if (size)
        relay_bytes(&connection->client, size);
    else
        connection->client.expecting = READ_TO_DROP;
}

static FlowResult read_from(Connection *connection, Side *side)
{
    if (side->expecting == READ_TO_DROP)
        return flow_discard(side->fd);
    if (side->expecting == READ_BYTES)
        return flow_read_to_pipe(&side->flow, side->fd, &side->bytes_left);
    g_autoptr(GString) text = NULL;
    FlowResult result = flow_read_text(&side->flow, side->fd, side->expecting != READ_CHUNK_SIZE, &text);
    if (text && side->expecting == READ_REQUEST)
        on_request(connection, text);
    else if (text && side->expecting == READ_TUNNEL_REPLY)
        on_tunnel_reply(connection, text->str);
    else if (text && side->expecting == READ_RESPONSE)
        on_response(connection, text->str);
    else if (text)
        on_chunk_size(connection, text->str);
    return result;
}

static void end_input(Connection *connection, Side *side, bool has_failed)
{
    if (side->expecting == READ_TUNNEL_REPLY || side->expecting == READ_RESPONSE)
        fail_unreachable(connection, "it gave no answer");
    else if (side->expecting == READ_REQUEST && has_failed)
        send_error_response(connection, STATUS_BAD_REQUEST,
                            "squadbus's proxy accepts at most 64 KiB of headers");
    else if (has_failed || side->expecting == READ_REQUEST)
        connection->is_broken = true;
    else
        side->expecting = READ_ENDED;
}

/* A server that stops reading may still have answered, so only the client's loss ends the connection. */
static bool write_out(Connection *connection, Side *from, const Side *to)
{
    FlowResult result = flow_write(&from->flow, to->fd);
    if (result == FLOW_FAILED) {
        flow_clear(&from->flow);
        from->expecting = MAX(from->expecting, READ_TO_DROP);
        connection->is_broken |= to == &connection->client;
    }
    return result != FLOW_BLOCKED;
}

/* Moves a side to its next state once all its pending bytes have been written. */
static void advance_state(Connection *connection, Side *from, const Side *to)
{
    if (flow_has_output(&from->flow))
        return;
    if (from->expecting == READ_BYTES && !from->bytes_left) {
        bool is_chunk = connection->request.body_size == HTTP_CHUNKED;
        from->expecting = is_chunk ? READ_CHUNK_SIZE : READ_TO_DROP;
        if (is_chunk)
            flow_put(&from->flow, "\r\n");
    } else if (from->expecting == READ_ENDED) {
        if (to->fd >= 0)
            shutdown(to->fd, SHUT_WR);
        from->expecting = READ_DONE;
    }
}

static void pump(Connection *connection, Side *from, const Side *to, bool is_readable)
{
    for (int round = 0; round < MAX_PUMP_ROUNDS && !connection->is_broken; round++) {
        if (flow_has_output(&from->flow) && !write_out(connection, from, to))
            break;
        advance_state(connection, from, to);
        if (!is_readable || !wants_input(from))
            break;
        FlowResult result = read_from(connection, from);
        if (result == FLOW_BLOCKED)
            break;
        if (result != FLOW_MOVED)
            end_input(connection, from, result == FLOW_FAILED);
    }
    advance_state(connection, from, to);
    flow_release_pipe(&from->flow);
}

static GIOCondition ready_events(Connection *connection, const Side *side)
{
    return side->tag ? g_source_query_unix_fd(&connection->source, side->tag) : 0;
}

static void handle_timeout(Connection *connection)
{
    if (connection->awaits_admission)
        route_request(connection);
    else if (connection->is_dialling)
        dial_next(connection);
    else if (connection->server.expecting == READ_TUNNEL_REPLY)
        fail_unreachable(connection, "it gave no answer");
    else
        connection->is_broken = true;
}

static gboolean dispatch(GSource *source, G_GNUC_UNUSED GSourceFunc callback, G_GNUC_UNUSED void *data)
{
    Connection *connection = (Connection *)source;
    Side *client = &connection->client, *server = &connection->server;
    GIOCondition client_events = ready_events(connection, client),
                 server_events = ready_events(connection, server);
    int64_t deadline = g_source_get_ready_time(source);
    if (connection->is_dialling && server_events)
        finish_dialling(connection);
    else if (deadline >= 0 && deadline <= g_source_get_time(source) && (server->fd < 0 || !server_events))
        handle_timeout(connection);
    pump(connection, client, server, client_events & ~G_IO_OUT);
    pump(connection, server, client, server_events & ~G_IO_OUT);

    if (connection->is_broken || (client->expecting == READ_DONE && server->expecting == READ_DONE)) {
        ConnectionContext *context = connection->context;
        connection_free(connection);
        context->closed(context->data);
        return G_SOURCE_REMOVE;
    }
    if (server->fd >= 0 && (client->expecting == READ_DONE || server->expecting == READ_DONE))
        set_timeout(connection, HALF_CLOSED_TIMEOUT);
    watch_both(connection);
    return G_SOURCE_CONTINUE;
}

void connection_start(ConnectionContext *context, int client, int local_port)
{
    static GSourceFuncs functions = {.dispatch = dispatch};
    Connection *connection = (Connection *)g_source_new(&functions, sizeof *connection);
    connection->context = context;
    connection->link.data = connection;
    connection->arena = arena_new();
    connection->client = (Side){.fd = client, .expecting = READ_REQUEST};
    connection->server.fd = -1;
    g_queue_push_tail_link(&context->connections, &connection->link);
    g_source_attach(&connection->source, NULL);
    set_socket_options(client);
    set_timeout(connection, HEAD_TIMEOUT);
    if (local_port) {
        connection->is_direct = true;
        connection->request = (HttpRequest){.is_tunnel = true, .target = {LOCALHOST, local_port}};
        route_request(connection);
    }
    watch_both(connection);
}

void connection_free(Connection *connection)
{
    resolver_cancel(connection->context->resolver, connection);
    g_queue_unlink(&connection->context->connections, &connection->link);
    close_side(connection, &connection->client);
    close_side(connection, &connection->server);
    flow_clear(&connection->client.flow);
    flow_clear(&connection->server.flow);
    arena_free(connection->arena);
    g_source_destroy(&connection->source);
    g_source_unref(&connection->source);
}
