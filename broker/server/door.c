#include "broker/server/door.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "base/files.h"
#include "base/paths.h"
#include "base/zsocket.h"
#include "schemas/types.h"

#define ZAP_ENDPOINT "inproc://zeromq.zap.01"
#define ZAP_DOMAIN "squadbus"

enum {
    /* ZMQ_ZAP_ENFORCE_DOMAIN, which only the draft header names. Without it, no handler means no check. */
    OPTION_ZAP_ENFORCE_DOMAIN = 93,
    CURVE_OVERHEAD_BYTES = 64,
    HANDSHAKE_MS = 10000,
    LINGER_MS = 300,
    QUEUED_FRAMES_IN = 16,
    LISTEN_BACKLOG = 4096,
};

/* The frames of a ZAP request. */
enum {
    ZAP_REQUEST_ID = 1,
    ZAP_REQUEST_DOMAIN = 2,
    ZAP_REQUEST_MECHANISM = 5,
    ZAP_REQUEST_KEY = 6,
    ZAP_REQUEST_FRAMES = 7,
};

struct Door {
    DoorKeeper keeper;
    void *context, *zap, *router;
    guint zap_source, router_source;
    int home_fd;
};

static void message_free(void *message)
{
    zmq_msg_close(message);
    g_free(message);
}

/* NULL if none waits. `key`, unless it is NULL, gets who sent it. */
static GBytes *receive_part(void *socket, bool *more, char **key)
{
    zmq_msg_t *message = g_new(zmq_msg_t, 1);
    zmq_msg_init(message);
    if (zmq_msg_recv(message, socket, ZMQ_DONTWAIT) < 0) {
        message_free(message);
        *more = false;
        return NULL;
    }
    *more = zmq_msg_more(message);
    if (key)
        *key = g_strdup(zmq_msg_gets(message, "User-Id"));
    return g_bytes_new_with_free_func(zmq_msg_data(message), zmq_msg_size(message), message_free, message);
}

static bool part_is(GBytes *part, const char *text)
{
    g_autoptr(GBytes) expected = g_bytes_new_static(text, strlen(text));
    return g_bytes_equal(part, expected);
}

static bool read_key(GPtrArray *request, char key[KEY_CHARS + 1])
{
    GBytes **parts = (GBytes **)request->pdata;
    return request->len == ZAP_REQUEST_FRAMES && part_is(parts[ZAP_REQUEST_DOMAIN], ZAP_DOMAIN) &&
           part_is(parts[ZAP_REQUEST_MECHANISM], "CURVE") &&
           g_bytes_get_size(parts[ZAP_REQUEST_KEY]) == KEY_BYTES &&
           zmq_z85_encode(key, g_bytes_get_data(parts[ZAP_REQUEST_KEY], NULL), KEY_BYTES);
}

static gboolean on_handshake(void *data)
{
    Door *door = data;
    g_autoptr(GPtrArray) request = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
    GBytes *part;
    for (bool more = true; more && (part = receive_part(door->zap, &more, NULL));)
        g_ptr_array_add(request, part);
    if (request->len <= ZAP_REQUEST_ID)
        return G_SOURCE_CONTINUE;

    char key[KEY_CHARS + 1] = "";
    bool admitted = read_key(request, key) && door->keeper.knows(door->keeper.data, key);
    gsize id_size;
    const void *id = g_bytes_get_data(request->pdata[ZAP_REQUEST_ID], &id_size);
    const Bytes reply[] = {
        {"1.0", 3}, {id, id_size}, {admitted ? "200" : "400", 3}, {"", 0}, {key, admitted ? KEY_CHARS : 0},
        {"", 0}};
    for (size_t i = 0; i < G_N_ELEMENTS(reply); i++)
        zmq_send(door->zap, reply[i].data, reply[i].size, i + 1 < G_N_ELEMENTS(reply) ? ZMQ_SNDMORE : 0);
    return G_SOURCE_CONTINUE;
}

static gboolean on_frames(void *data)
{
    Door *door = data;
    door->keeper.readable(door->keeper.data);
    return G_SOURCE_CONTINUE;
}

static bool configure(void *router, const KeyPair *keys)
{
    int64_t largest = LIMIT_FRAME_BYTES + CURVE_OVERHEAD_BYTES;
    return zsocket_set(router, ZMQ_ROUTER_MANDATORY, 1) && zsocket_set(router, ZMQ_LINGER, LINGER_MS) &&
           zsocket_set(router, ZMQ_HANDSHAKE_IVL, HANDSHAKE_MS) &&
           zsocket_set(router, ZMQ_RCVHWM, QUEUED_FRAMES_IN) &&
           zsocket_set(router, ZMQ_BACKLOG, LISTEN_BACKLOG) &&
           zsocket_set(router, OPTION_ZAP_ENFORCE_DOMAIN, 1) && zsocket_set(router, ZMQ_CURVE_SERVER, 1) &&
           zmq_setsockopt(router, ZMQ_MAXMSGSIZE, &largest, sizeof largest) == 0 &&
           zmq_setsockopt(router, ZMQ_ZAP_DOMAIN, ZAP_DOMAIN, strlen(ZAP_DOMAIN)) == 0 &&
           zmq_setsockopt(router, ZMQ_CURVE_SECRETKEY, keys->secret, KEY_CHARS + 1) == 0;
}

static bool bind_sockets(Door *door, const KeyPair *keys)
{
    g_autofree char *path = short_path(door->home_fd, HOME_BROKER_SOCKET);
    g_autofree char *endpoint = g_strconcat("ipc://", path, NULL);
    door->zap = zmq_socket(door->context, ZMQ_REP);
    /* Routing ids count up from rand(), and a client that could guess the next one would abort the ROUTER. */
    srandom(g_random_int());
    door->router = zmq_socket(door->context, ZMQ_ROUTER);
    return door->zap && door->router && zsocket_set(door->zap, ZMQ_LINGER, 0) &&
           zmq_bind(door->zap, ZAP_ENDPOINT) == 0 && configure(door->router, keys) &&
           zmq_bind(door->router, endpoint) == 0;
}

Door *door_open(const char *home, const KeyPair *keys, const DoorKeeper *keeper, GError **error)
{
    Door *door = g_new0(Door, 1);
    door->keeper = *keeper;
    door->context = zmq_ctx_new();
    door->home_fd = open(home, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (door->home_fd < 0 || !bind_sockets(door, keys)) {
        error_set(error, ERROR_UNREACHABLE, "cannot listen in %s: %s", home, zmq_strerror(errno));
        door_close(door);
        return NULL;
    }
    door->zap_source = zsocket_watch(door->zap, on_handshake, door);
    door->router_source = zsocket_watch(door->router, on_frames, door);
    return door;
}

void door_close(Door *door)
{
    g_clear_handle_id(&door->zap_source, g_source_remove);
    g_clear_handle_id(&door->router_source, g_source_remove);
    g_clear_pointer(&door->router, zmq_close);
    g_clear_pointer(&door->zap, zmq_close);
    zmq_ctx_term(door->context);
    if (door->home_fd >= 0)
        close(door->home_fd);
    g_free(door);
}

char *door_listen(Door *door, const char *endpoint, GError **error)
{
    size_t size = LIMIT_LINE_BYTES;
    g_autofree char *bound = g_malloc(size);
    if (zsocket_tune_tcp(door->router, endpoint) && zmq_bind(door->router, endpoint) == 0 &&
        zmq_getsockopt(door->router, ZMQ_LAST_ENDPOINT, bound, &size) == 0)
        return g_strdup(bound);
    error_set(error, errno == EADDRINUSE ? ERROR_CONFLICT : ERROR_INVALID, "cannot listen on %s: %s",
              endpoint,
              errno == ENODEV ? "this machine has no such address or interface" : zmq_strerror(errno));
    return NULL;
}

void door_stop_listening(Door *door, const char *endpoint)
{
    zmq_unbind(door->router, endpoint);
}

void arrival_clear(Arrival *arrival)
{
    g_clear_pointer(&arrival->address, g_bytes_unref);
    g_clear_pointer(&arrival->body, g_bytes_unref);
    g_clear_pointer(&arrival->key, g_free);
}

bool door_receive(Door *door, Arrival *arrival)
{
    bool more;
    arrival->address = receive_part(door->router, &more, NULL);
    if (more)
        arrival->body = receive_part(door->router, &more, &arrival->key);
    while (more) {
        g_clear_pointer(&arrival->body, g_bytes_unref);
        arrival->body = receive_part(door->router, &more, NULL);
        g_clear_pointer(&arrival->body, g_bytes_unref);
    }
    return arrival->address != NULL;
}

static void release_body(G_GNUC_UNUSED void *data, void *body)
{
    g_bytes_unref(body);
}

bool door_send(Door *door, GBytes *address, GBytes *body)
{
    gsize size;
    const void *data = g_bytes_get_data(address, &size);
    if (zmq_send(door->router, data, size, ZMQ_SNDMORE | ZMQ_DONTWAIT) < 0)
        return false;
    zmq_msg_t message;
    data = g_bytes_get_data(body, &size);
    zmq_msg_init_data(&message, (void *)data, size, release_body, g_bytes_ref(body));
    bool sent = zmq_msg_send(&message, door->router, ZMQ_DONTWAIT) >= 0;
    zmq_msg_close(&message);
    return sent;
}
