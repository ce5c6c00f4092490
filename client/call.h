/* Blocking requests, for commands and steps. They run the main loop while they wait. */
#pragma once

#include "client/client.h"

/*
 * Stores the reply, unless `reply` is NULL, in the arena. Fails with ERROR_TIMEOUT after `timeout`
 * milliseconds, unless that is 0.
 */
bool client_call(Client *client, Op op, const void *request, void *reply, int64_t timeout, Arena *arena,
                 GError **error);

/* Builds a request that asks whether the broker would refuse this write. Only a lead sets `team`. */
Rehearse rehearse_request_for(Op op, const void *request, int64_t team, Arena *arena);

/* A typed wrapper for each request: call_task_get(client, &(TaskGet){...}, &task, arena, error). */
#define DEFINE_CALL(op, name, RequestType, ReplyType)                                                        \
    static inline bool call_##name(Client *client, const RequestType *request, __typeof__(ReplyType) *reply, \
                                   Arena *arena, GError **error)                                             \
    {                                                                                                        \
        return client_call(client, op, request, reply, 0, arena, error);                                     \
    }
EACH_OP(DEFINE_CALL)
#undef DEFINE_CALL
