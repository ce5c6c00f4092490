#include "client/call.h"

#include <string.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/timeout.h"
#include "schemas/codec/fields.h"
#include "schemas/codec/msgpack.h"

typedef struct {
    const RecordType *type;
    void *reply;
    Arena *arena;
    GError *error;
    bool answered;
} BlockingCall;

static void on_answered(void *data, const void *reply, const GError *error)
{
    BlockingCall *call = data;
    call->answered = true;
    if (error)
        call->error = g_error_copy(error);
    else if (call->reply)
        record_detach(call->type, memcpy(call->reply, reply, call->type->size), call->arena);
}

bool client_call(Client *client, Op op, const void *request, void *reply, int64_t timeout, Arena *arena,
                 GError **error)
{
    BlockingCall call = {.type = OPS[op].reply, .reply = reply, .arena = arena};
    int64_t id = client_send(client, op, request, on_answered, &call);
    g_auto(Timeout) timer = {.limit = timeout};
    while (!call.answered && !timer.is_over) {
        if (timeout)
            timeout_wait(&timer);
        else
            g_main_context_iteration(NULL, TRUE);
    }

    if (!call.answered) {
        client_forget(client, id);
        g_autofree char *waited = duration_format(timeout);
        return fail(error, ERROR_TIMEOUT, "timed out after %s", waited);
    }
    if (!call.error)
        return true;
    g_propagate_error(error, call.error);
    return false;
}

Rehearse rehearse_request_for(Op op, const void *request, int64_t team, Arena *arena)
{
    return (Rehearse){OPS[op].name, msgpack_encode_in(OPS[op].request, request, arena), team};
}
