#include "broker/server/router.h"

#include "base/error.h"
#include "base/files.h"
#include "base/paths.h"
#include "base/zsocket.h"
#include "schemas/types.h"

#define ZAP_DOMAIN "squadbus"

enum {
    /*
     * Without ZMQ_ZAP_ENFORCE_DOMAIN, a socket whose ZAP handler is missing admits any key. Only libzmq's
     * draft header names the option, so CZMQ's setter for it does nothing in a stable build.
     */
    OPTION_ZAP_ENFORCE_DOMAIN = 93,
    CURVE_OVERHEAD_BYTES = 64,
    HANDSHAKE_TIMEOUT_MS = 10000,
    LINGER_MS = 300,
    MAX_QUEUED_INCOMING = 16,
    LISTEN_BACKLOG = 4096,
};

struct Router {
    RouterCallbacks callbacks;
    zsock_t *zap, *socket;
    guint zap_source, socket_source;
    int home_fd;
};

/* CZMQ's zauth is not used, because it runs its own thread, and the admitted keys are in the store. */
static gboolean on_handshake(void *data)
{
    Router *router = data;
    g_autoptr(zframe_t) id = NULL, key = NULL;
    g_autofree char *domain = NULL, *mechanism = NULL;
    /* The frames that are skipped are ZAP's version, the peer's address and its routing id. */
    if (zsock_recv(router->zap, "ffsffsf", NULL, &id, &domain, NULL, NULL, &mechanism, &key) != 0 || !id)
        return G_SOURCE_CONTINUE;
    char client_key[KEY_CHARS + 1];
    bool has_key = g_strcmp0(domain, ZAP_DOMAIN) == 0 && g_strcmp0(mechanism, "CURVE") == 0 && key &&
                   zframe_size(key) == KEY_BYTES && zmq_z85_encode(client_key, zframe_data(key), KEY_BYTES);
    static const char *const STATUSES[] = {
        [ADMISSION_GRANTED] = "200", [ADMISSION_DENIED] = "400", [ADMISSION_UNDECIDED] = "300"};
    Admission admission =
        has_key ? router->callbacks.check_key(router->callbacks.data, client_key) : ADMISSION_DENIED;
    zsock_send(router->zap, "sfszsz", "1.0", id, STATUSES[admission],
               admission == ADMISSION_GRANTED ? client_key : "");
    return G_SOURCE_CONTINUE;
}

static gboolean on_frames(void *data)
{
    Router *router = data;
    router->callbacks.readable(router->callbacks.data);
    return G_SOURCE_CONTINUE;
}

static void start_czmq(void)
{
    /* These variables would change the sockets' limits, add threads, or even open a socket for CZMQ's log. */
    g_auto(GStrv) names = g_listenv();
    for (char **name = names; *name; name++)
        if (g_str_has_prefix(*name, "ZSYS_"))
            g_unsetenv(*name);
    /* The main loop handles SIGINT and SIGTERM, and standard output is how the broker reports its start. */
    zsys_handler_set(NULL);
    zsys_init();
    zsys_set_logstream(stderr);
    /*
     * Routing ids count up from rand(), and a client that guessed the next one would abort the ROUTER. CZMQ
     * has just seeded rand() with the time of day, so it is seeded again from the kernel's randomness.
     */
    srandom(g_random_int());
}

/* CZMQ's calls wait by default. With time-outs of zero, none of them can hold up the main loop. */
static zsock_t *socket_new(int type)
{
    zsock_t *socket = zsock_new(type);
    zsock_set_rcvtimeo(socket, 0);
    zsock_set_sndtimeo(socket, 0);
    return socket;
}

static void set_keys(zsock_t *socket, const KeyPair *keys)
{
    /* A KeyPair was checked when it was loaded. CZMQ would abort on a short key, and accept one of zeroes. */
    g_assert(key_is_valid(keys->public) && key_is_valid(keys->secret));
    uint8_t public[KEY_BYTES], secret[KEY_BYTES];
    zcert_t *cert =
        zcert_new_from(zmq_z85_decode(public, keys->public), zmq_z85_decode(secret, keys->secret));
    zcert_apply(cert, socket);
    zcert_destroy(&cert);
    zsock_set_curve_server(socket, 1);
}

/* The ZAP handler is bound first and closed last, so that no client connects without being checked. */
static bool bind_sockets(Router *router, const KeyPair *keys)
{
    router->zap = socket_new(ZMQ_REP);
    zsock_t *socket = router->socket = socket_new(ZMQ_ROUTER);
    zsock_set_router_mandatory(socket, 1);
    zsock_set_linger(socket, LINGER_MS);
    zsock_set_handshake_ivl(socket, HANDSHAKE_TIMEOUT_MS);
    zsock_set_rcvhwm(socket, MAX_QUEUED_INCOMING);
    zsock_set_backlog(socket, LISTEN_BACKLOG);
    zsock_set_maxmsgsize(socket, LIMIT_FRAME_BYTES + CURVE_OVERHEAD_BYTES);
    zsock_set_zap_domain(socket, ZAP_DOMAIN);
    set_keys(socket, keys);
    g_autofree char *path = short_path(router->home_fd, HOME_BROKER_SOCKET);
    return zsock_bind(router->zap, "inproc://zeromq.zap.01") == 0 &&
           zsocket_set(zsock_resolve(socket), OPTION_ZAP_ENFORCE_DOMAIN, 1) &&
           zsock_bind(socket, "ipc://%s", path) == 0;
}

Router *router_open(const char *home, const KeyPair *keys, const RouterCallbacks *callbacks, GError **error)
{
    start_czmq();
    Router *router = g_new(Router, 1);
    *router = (Router){*callbacks, .home_fd = open(home, O_PATH | O_DIRECTORY | O_CLOEXEC)};
    if (router->home_fd < 0 || !bind_sockets(router, keys)) {
        error_set(error, ERROR_UNREACHABLE, "cannot listen in %s: %s", home, zmq_strerror(errno));
        router_close(router);
        return NULL;
    }
    router->zap_source = zsocket_watch(zsock_resolve(router->zap), on_handshake, router);
    router->socket_source = zsocket_watch(zsock_resolve(router->socket), on_frames, router);
    return router;
}

void router_close(Router *router)
{
    g_clear_handle_id(&router->zap_source, g_source_remove);
    g_clear_handle_id(&router->socket_source, g_source_remove);
    zsock_destroy(&router->socket);
    zsock_destroy(&router->zap);
    /* This waits for the last replies to leave, which must happen while the home's lock is still held. */
    zsys_shutdown();
    descriptor_close(router->home_fd);
    g_free(router);
}

char *router_listen(Router *router, const char *endpoint, GError **error)
{
    if (zsocket_tune_tcp(zsock_resolve(router->socket), endpoint, false) &&
        zsock_bind(router->socket, "%s", endpoint) >= 0)
        return zsock_last_endpoint(router->socket);
    error_set(error, errno == EADDRINUSE ? ERROR_CONFLICT : ERROR_INVALID, "cannot listen on %s: %s",
              endpoint,
              errno == ENODEV ? "this machine has no such address or interface" : zmq_strerror(errno));
    return NULL;
}

void router_stop_listening(Router *router, const char *endpoint)
{
    zsock_unbind(router->socket, "%s", endpoint);
}

static zframe_t *receive_next_frame(Router *router, zframe_t *frame)
{
    return frame && zframe_more(frame) ? zframe_recv(router->socket) : NULL;
}

bool router_receive(Router *router, Incoming *incoming)
{
    *incoming = (Incoming){.address = zframe_recv(router->socket)};
    incoming->body = receive_next_frame(router, incoming->address);
    /* The routing id's frame may have no properties, so the key is read from the body. */
    incoming->key = incoming->body ? zframe_meta(incoming->body, "User-Id") : NULL;
    for (zframe_t *next = receive_next_frame(router, incoming->body); next;) {
        g_autoptr(zframe_t) extra = next;
        next = receive_next_frame(router, extra);
        incoming->is_multipart = true;
    }
    return incoming->address != NULL;
}

/* For a local socket, libzmq gives no address, or "localhost" with the peer's ids. */
bool router_is_remote(const Incoming *incoming)
{
    const char *address = zframe_meta(incoming->body, "Peer-Address");
    return address && !g_str_has_prefix(address, "localhost");
}

static void release_body(G_GNUC_UNUSED void *data, void *body)
{
    g_bytes_unref(body);
}

bool router_send(Router *router, zframe_t *address, GBytes *body)
{
    if (zframe_send(&address, router->socket, ZFRAME_MORE | ZFRAME_REUSE | ZFRAME_DONTWAIT) != 0)
        return false;
    /* A zframe would copy the body, and could not tell the caller when its bytes have left the queue. */
    zmq_msg_t message;
    gsize size;
    const void *data = g_bytes_get_data(body, &size);
    zmq_msg_init_data(&message, (void *)data, size, release_body, g_bytes_ref(body));
    bool sent = zmq_msg_send(&message, zsock_resolve(router->socket), ZMQ_DONTWAIT) >= 0;
    zmq_msg_close(&message);
    return sent;
}
