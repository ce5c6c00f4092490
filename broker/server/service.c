#include "broker/server/service.h"

#include <unistd.h>

#include "base/paths.h"
#include "schemas/codec/msgpack.h"

static BrokerReport report(const Server *server, Arena *arena)
{
    BrokerReport report = {
        .counters = server->counters,
        .running = true,
        .pid = some(getpid()),
        .format_version = some(STORE_FORMAT),
        .version = SQUADBUS_VERSION,
        .home = server->home,
        .started_at = server->started_at,
        .live_teams = server->live_teams,
        .store_bytes = store_size(server->store),
    };
    *LIST_PUSH(arena, &report.endpoints) = arena_printf(arena, "ipc://%s/" HOME_BROKER_SOCKET, server->home);
    if (server->listener.bound) {
        *LIST_PUSH(arena, &report.endpoints) = arena_text(arena, server->listener.bound);
        report.address = arena_take(arena, listener_address(&server->listener));
    }
    return report;
}

static bool serve(Server *server, Op op, int64_t team, const void *request, void *reply, Arena *arena,
                  GError **error)
{
    switch (op) {
    case OP_BROKER_STATUS:
        *(BrokerReport *)reply = report(server, arena);
        return true;
    case OP_BROKER_LISTEN:
        if (!listener_change(&server->listener, ((const BrokerListen *)request)->address, error))
            return false;
        *(BrokerReport *)reply = report(server, arena);
        return true;
    case OP_BROKER_STOP:
        server->stopping = true;
        return true;
    case OP_BLOB_PUT:
        return blobs_put(server->blobs, team, request, reply, error);
    case OP_BLOB_GET:
        return blobs_get(server->blobs, team, request, reply, arena, error);
    default:
        g_assert_not_reached();
    }
}

bool service_answer(Server *server, const Request *request, Applied *applied, Arena *arena, GError **error)
{
    Op op = op_named(request->op);
    void *fields = arena_alloc(arena, OPS[op].request->size),
         *reply = arena_alloc(arena, OPS[op].reply->size);
    if (!msgpack_decode(OPS[op].request, request->body, fields, arena, error) ||
        !serve(server, op, applied->team, fields, reply, arena, error))
        return false;
    applied->reply.body = msgpack_encode_in(OPS[op].reply, reply, arena);
    return true;
}
