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
} Wait;

static void on_answered(void *data, const void *reply, const GError *error)
{
    Wait *wait = data;
    wait->answered = true;
    if (error)
        wait->error = g_error_copy(error);
    else if (wait->reply)
        record_detach(wait->type, memcpy(wait->reply, reply, wait->type->size), wait->arena);
}

bool client_call(Client *client, Op op, const void *request, void *reply, int64_t timeout, Arena *arena,
                 GError **error)
{
    Wait wait = {.type = OPS[op].reply, .reply = reply, .arena = arena};
    int64_t id = client_send(client, op, request, on_answered, &wait);
    g_auto(Timeout) waiting = {.limit = timeout};
    while (!wait.answered && !waiting.is_over) {
        if (timeout)
            timeout_wait(&waiting);
        else
            g_main_context_iteration(NULL, TRUE);
    }

    if (!wait.answered) {
        client_forget(client, id);
        g_autofree char *waited = duration_format(timeout);
        return fail(error, ERROR_TIMEOUT, "timed out after %s", waited);
    }
    if (!wait.error)
        return true;
    g_propagate_error(error, wait.error);
    return false;
}

Rehearse rehearsal_of(Op op, const void *request, int64_t team, Arena *arena)
{
    return (Rehearse){OPS[op].name, msgpack_encode_in(OPS[op].request, request, arena), team};
}
