/* Tasks from squadbus, as a shim gets them: it watches its member, and ends a turn for each claim. */
#include <string.h>

#include "tests/bench/load/claims.h"
#include "tests/bench/load/wire.h"

typedef struct {
    Claimant *claimant;
    Wire *wire;
} Connection;

static void on_answered(void *data, Op op, const void *reply)
{
    Connection *connection = data;
    if (op == OP_TURN_END) {
        claimant_completed(connection->claimant);
        return;
    }
    const Assignment *assignment = reply;
    const Task *task = assignment->task;
    const Claim *claim = &assignment->member->claim;
    if (task && claimant_take(connection->claimant, task->identity.id, strlen(task->spec.description)))
        wire_add(connection->wire, OP_TURN_END,
                 &(TurnEnd){.fence = claim->fence, .step = claim->step, .outcome = TURN_COMPLETED});
    wire_add(connection->wire, OP_WORKER_WATCH, &(WorkerWatch){.seen = assignment->member->revision});
}

static void *open_connection(Loop *loop, Claimant *claimant, int number)
{
    Connection *connection = g_new(Connection, 1);
    connection->claimant = claimant;
    connection->wire = wire_open(loop, number, (WireListener){.answered = on_answered, .data = connection});
    return connection;
}

static void ask(void *data)
{
    Connection *connection = data;
    wire_add(connection->wire, OP_WORKER_WATCH, &(WorkerWatch){0});
    wire_flush(connection->wire);
}

static void close_connection(void *connection)
{
    wire_close(((Connection *)connection)->wire);
    g_free(connection);
}

const Dispenser SQUADBUS_DISPENSER = {open_connection, ask, close_connection};
