#include "client/tools/jsonrpc.h"

#include <errno.h>
#include <glib-unix.h>
#include <string.h>
#include <sys/socket.h>

enum {
    READ_BYTES = 65536,
    /* Room for a few texts of the largest size, with every character escaped. */
    LINE_BYTES = 64 << 20,
};

struct Rpc {
    RpcListener listener;
    int fd;
    guint source;
    GIOCondition watched;
    GString *input, *output;
    size_t written;
    int64_t last_id;
};

static gboolean on_ready(int fd, GIOCondition condition, void *data);

/* Nothing is read while output waits, so a peer that does not read cannot make it pile up. */
static void watch(Rpc *rpc)
{
    GIOCondition wanted = rpc->output->len ? G_IO_OUT : G_IO_IN;
    if (rpc->watched == wanted)
        return;
    g_clear_handle_id(&rpc->source, g_source_remove);
    rpc->watched = wanted;
    rpc->source = g_unix_fd_add(rpc->fd, wanted | G_IO_HUP | G_IO_ERR, on_ready, rpc);
}

static void write_some(Rpc *rpc)
{
    GString *output = rpc->output;
    ssize_t size =
        send(rpc->fd, output->str + rpc->written, output->len - rpc->written, MSG_NOSIGNAL | MSG_DONTWAIT);
    rpc->written += (size_t)MAX(size, 0);
    /* If the peer is gone, the next read says so. */
    if (rpc->written == output->len || (size < 0 && errno != EAGAIN && errno != EINTR)) {
        g_string_truncate(output, 0);
        rpc->written = 0;
    }
    watch(rpc);
}

static void send_message(Rpc *rpc, json_t *message)
{
    json_object_set_new(message, "jsonrpc", json_string("2.0"));
    g_autofree char *line = json_print(message, false);
    json_decref(message);
    g_string_append_c(g_string_append(rpc->output, line), '\n');
    write_some(rpc);
}

static void take_line(Rpc *rpc, const char *line, size_t size)
{
    const RpcListener *listener = &rpc->listener;
    if (strspn(line, " \t\r") >= size)
        return;
    g_autoptr(GError) error = NULL;
    g_autoptr(json_t) message = json_parse(line, size, &error);
    json_t *id = json_object_get(message, "id");
    const char *method = json_string_value(json_object_get(message, "method"));
    if (!message)
        rpc_refuse(rpc, json_null(), RPC_PARSE_ERROR, error->message);
    else if (method && listener->called)
        listener->called(listener->data, id, method, json_object_get(message, "params"));
    else if (!method && listener->answered)
        listener->answered(listener->data, json_integer_value(id), json_object_get(message, "result"),
                           json_object_get(message, "error"));
}

static bool read_some(Rpc *rpc)
{
    GString *input = rpc->input;
    size_t old = input->len, start = 0;
    g_string_set_size(input, old + READ_BYTES);
    ssize_t size = recv(rpc->fd, input->str + old, READ_BYTES, MSG_DONTWAIT);
    bool open = size > 0 || (size < 0 && (errno == EAGAIN || errno == EINTR));
    g_string_truncate(input, old + (size_t)MAX(size, 0));
    for (const char *end; (end = memchr(input->str + old, '\n', input->len - old)); old = start) {
        take_line(rpc, input->str + start, (size_t)(end - input->str) - start);
        start = (size_t)(end - input->str) + 1;
    }
    if (start)
        g_string_erase(input, 0, (gssize)start);
    return open && input->len <= LINE_BYTES;
}

static gboolean on_ready(G_GNUC_UNUSED int fd, G_GNUC_UNUSED GIOCondition condition, void *data)
{
    Rpc *rpc = data;
    if (rpc->output->len) {
        write_some(rpc);
    } else if (!read_some(rpc)) {
        g_clear_handle_id(&rpc->source, g_source_remove);
        rpc->listener.closed(rpc->listener.data);
    }
    return G_SOURCE_CONTINUE;
}

Rpc *rpc_new(int fd, const RpcListener *listener)
{
    Rpc *rpc = g_new(Rpc, 1);
    *rpc = (Rpc){.listener = *listener, .fd = fd, .input = g_string_new(NULL), .output = g_string_new(NULL)};
    watch(rpc);
    return rpc;
}

void rpc_free(Rpc *rpc)
{
    g_clear_handle_id(&rpc->source, g_source_remove);
    close(rpc->fd);
    g_string_free(rpc->input, TRUE);
    g_string_free(rpc->output, TRUE);
    g_free(rpc);
}

int64_t rpc_call(Rpc *rpc, const char *method, json_t *params)
{
    send_message(rpc, json_pack("{s:I,s:s,s:o}", "id", (json_int_t)++rpc->last_id, "method", method, "params",
                                params));
    return rpc->last_id;
}

void rpc_reply(Rpc *rpc, json_t *id, json_t *result)
{
    send_message(rpc, json_pack("{s:O,s:o}", "id", id, "result", result));
}

void rpc_refuse(Rpc *rpc, json_t *id, int code, const char *message)
{
    g_autofree char *valid = g_utf8_make_valid(message, -1);
    send_message(rpc, json_pack("{s:O,s:{s:i,s:s}}", "id", id, "error", "code", code, "message", valid));
}
