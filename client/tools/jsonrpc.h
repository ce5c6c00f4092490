/* One end of a JSON-RPC 2.0 conversation, a message to a line, on the main loop. It never blocks. */
#pragma once

#include "schemas/codec/json.h"

typedef struct Rpc Rpc;

enum {
    RPC_PARSE_ERROR = -32700,
    RPC_METHOD_NOT_FOUND = -32601,
    RPC_INVALID_PARAMS = -32602,
};

typedef struct {
    /* `id` is NULL for a notification. */
    void (*called)(void *data, json_t *id, const char *method, const json_t *params);
    /* One of `result` and `error` is NULL. */
    void (*answered)(void *data, int64_t id, const json_t *result, const json_t *error);
    /* This is the last callback, and the only one that may free the Rpc. */
    void (*closed)(void *data);
    void *data;
    /*
     * Set this if the peer is an agent (see jsonlines.h). If it is NULL, the peer is sent a parse error
     * instead.
     */
    void (*garbled)(void *data, const char *line, const GError *error);
} RpcListener;

/* Takes over the descriptor, as json_lines_new does. */
Rpc *rpc_new(int fd, const RpcListener *listener);
void rpc_free(Rpc *rpc);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Rpc, rpc_free)

/* These take over `params` and `result`. A call returns the id that its answer will have. */
int64_t rpc_call(Rpc *rpc, const char *method, json_t *params);
void rpc_notify(Rpc *rpc, const char *method, json_t *params);
void rpc_reply(Rpc *rpc, json_t *id, json_t *result);
void rpc_refuse(Rpc *rpc, json_t *id, int code, const char *message);
/* Takes over `details`. */
void rpc_refuse_with(Rpc *rpc, json_t *id, int code, const char *message, json_t *details);
