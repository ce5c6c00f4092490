#include "client/tools/jsonrpc.h"

#include "client/tools/jsonlines.h"

struct Rpc {
    RpcListener listener;
    JsonLines *lines;
    int64_t last_id;
};

static void send_message(Rpc *rpc, json_t *message)
{
    json_object_set_new(message, "jsonrpc", json_string("2.0"));
    json_lines_send(rpc->lines, message);
}

static void on_received(void *data, json_t *message)
{
    const RpcListener *listener = &((Rpc *)data)->listener;
    json_t *id = json_object_get(message, "id");
    const char *method = json_string_value(json_object_get(message, "method"));
    if (method && listener->called)
        listener->called(listener->data, id, method, json_object_get(message, "params"));
    else if (!method && listener->answered)
        listener->answered(listener->data, json_integer_value(id), json_object_get(message, "result"),
                           json_object_get(message, "error"));
}

static void on_garbled(void *data, const char *line, const GError *error)
{
    Rpc *rpc = data;
    if (rpc->listener.garbled)
        rpc->listener.garbled(rpc->listener.data, line, error);
    else
        rpc_refuse(rpc, json_null(), RPC_PARSE_ERROR, error->message);
}

static void on_closed(void *data)
{
    const RpcListener *listener = &((Rpc *)data)->listener;
    listener->closed(listener->data);
}

Rpc *rpc_new(int fd, const RpcListener *listener)
{
    Rpc *rpc = g_new0(Rpc, 1);
    rpc->listener = *listener;
    rpc->lines = json_lines_new(fd, &(JsonLinesListener){on_received, on_garbled, on_closed, rpc,
                                                         .is_agent = listener->garbled != NULL});
    return rpc;
}

void rpc_free(Rpc *rpc)
{
    json_lines_free(rpc->lines);
    g_free(rpc);
}

int64_t rpc_call(Rpc *rpc, const char *method, json_t *params)
{
    send_message(rpc, json_pack("{s:I,s:s,s:o}", "id", (json_int_t)++rpc->last_id, "method", method, "params",
                                params));
    return rpc->last_id;
}

void rpc_notify(Rpc *rpc, const char *method, json_t *params)
{
    send_message(rpc, json_pack("{s:s,s:o*}", "method", method, "params", params));
}

void rpc_reply(Rpc *rpc, json_t *id, json_t *result)
{
    send_message(rpc, json_pack("{s:O,s:o}", "id", id, "result", result));
}

void rpc_refuse(Rpc *rpc, json_t *id, int code, const char *message)
{
    rpc_refuse_with(rpc, id, code, message, NULL);
}

void rpc_refuse_with(Rpc *rpc, json_t *id, int code, const char *message, json_t *details)
{
    g_autofree char *valid = g_utf8_make_valid(message, -1);
    send_message(rpc, json_pack("{s:O,s:{s:i,s:s,s:o*}}", "id", id, "error", "code", code, "message", valid,
                                "data", details));
}
