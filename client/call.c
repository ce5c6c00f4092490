#include "client/call.h"

#include <string.h>

#include "base/clock.h"
#include "base/error.h"
#include "schemas/codec/fields.h"

typedef struct {
    const RecordType *type;
    void *reply;
    Arena *arena;
    GError *error;
    guint timer;
    bool answered, timed_out;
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

static gboolean on_timeout(void *data)
{
    Wait *wait = data;
    wait->timed_out = true;
    wait->timer = 0;
    return G_SOURCE_REMOVE;
}

bool client_call(Client *client, Op op, const void *request, void *reply, int64_t timeout, Arena *arena,
                 GError **error)
{
    Wait wait = {.type = OPS[op].reply, .reply = reply, .arena = arena};
    int64_t id = client_send(client, op, request, on_answered, &wait);
    if (timeout)
        wait.timer = g_timeout_add((guint)MIN(timeout, G_MAXINT), on_timeout, &wait);
    while (!wait.answered && !wait.timed_out)
        g_main_context_iteration(NULL, TRUE);
    g_clear_handle_id(&wait.timer, g_source_remove);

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
