/* Between the server and the store: each command is checked, and a commit may fail or be lost in a crash. */
#include "schemas/codec/fields.h"
#include "schemas/codec/msgpack.h"
#include "tests/sim/broker.h"
#include "tests/sim/chance.h"
#include "tests/sim/check_leases.h"
#include "tests/sim/checks.h"
#include "tests/sim/network.h"
#include "tests/sim/seams.h"
#include "tests/sim/trace.h"

enum {
    CRASH_ODDS = 2000,
    FAULT_ODDS = 2000,
};

static void set_latest(Broker *broker, Snapshot *snapshot)
{
    if (broker->latest != broker->committed)
        snapshot_free(broker->latest);
    broker->latest = snapshot;
}

bool sim_snapshot_probe(G_GNUC_UNUSED const char *folder, G_GNUC_UNUSED GError **error)
{
    return true;
}

bool sim_reserve_fill(G_GNUC_UNUSED const char *folder)
{
    return true;
}

bool sim_reserve_release(G_GNUC_UNUSED const char *folder, ReserveShare share)
{
    return share != RESERVE_NONE;
}

void disk_check_store(World *world, Store *store)
{
    Broker *broker = world->broker;
    store_begin(store);
    Snapshot *found = snapshot_take(world, store, NULL);
    store_abort(store);
    if (!broker->committed) {
        world->known = broker->committed = broker->latest = found;
        return;
    }
    REQUIRE(world, snapshot_mark(found) == snapshot_mark(broker->committed),
            "P1: after a crash or a failover, the store is not as it was last committed");
    snapshot_free(found);
}

Store *sim_store_open(const char *folder, GError **error)
{
    Store *store = store_open(folder, error);
    if (store && !broker_world()->machines)
        disk_check_store(broker_world(), store);
    return store;
}

static Call *call_of(World *world, const Command *command, Arena *arena)
{
    if (command->key)
        return call_with_id(world, command->request.id);
    Op op = op_named(command->request.op);
    void *request = arena_alloc(arena, OPS[op].request->size);
    msgpack_decode(OPS[op].request, command->request.body, request, arena, NULL);
    return call_new(world, op, request);
}

static Uncommitted check_and_note(Change *change)
{
    World *world = change->world;
    Call *call = change->packet->call;
    Uncommitted note = {.call = call};
    LIST_EACH (lease, change->applied->effects.leases)
        *LIST_PUSH(world->arena, &note.leases) =
            (LeaseChange){arena_text(world->arena, lease->key), lease->length};
    trace_change(change);
    if (!check_command(change))
        return note;
    Reply *verdict = ARENA_NEW(world->arena, Reply);
    *verdict = change->applied->reply;
    record_detach(&REPLY_TYPE, verdict, world->arena);
    call->verdict = verdict;
    call->is_held = change->applied->is_held;
    note.decided = call;
    return note;
}

void sim_rules_apply(Store *store, const Command *command, Applied *applied, Arena *arena)
{
    World *world = broker_world();
    Broker *broker = world->broker;
    /* The server fires timers by the hundred, without looking how many are due. */
    bool is_idle = !command->key && op_named(command->request.op) == OP_TIMER_FIRE &&
                   rules_next_deadline(store) > command->clock;
    rules_apply(store, command, applied, arena);
    if (broker->down || broker->is_bystander || is_idle)
        return;
    Call *call = call_of(world, command, arena);
    /* The server does not park a long request, but tries it again by itself. */
    call->parked = applied->waits && !applied->tries_again && (!command->memos || applied->is_held);
    if (applied->waits)
        call->busy_team = applied->topic.kind == TOPIC_UNFINISHED ? applied->topic.team : 0;
    world->coverage->commands++;
    world->coverage->succeeded[call->op] += !applied->reply.code;
    broker->batch_wrote |= applied->wrote;
    bool may_change = applied->wrote && !applied->reply.code && !call->verdict;
    Snapshot *after = may_change ? snapshot_take(world, store, broker->latest) : NULL;
    Packet packet = {.call = call, .age = command->request.age};
    Uncommitted note = check_and_note(&(Change){world, &packet, applied, broker->latest, after, store});
    if (OPS[call->op].writes && (applied->wrote || !applied->waits))
        *LIST_PUSH(world->arena, &broker->batch) = note;
    if (after)
        set_latest(broker, after);
}

void disk_keep_batch(World *world, Broker *broker)
{
    /* With a database, it may be another broker's statement that makes the batch durable. */
    Broker *running = world->broker;
    world->broker = broker;
    broker->step_changed |= broker->latest != broker->committed;
    if (broker->latest != broker->committed)
        snapshot_free(broker->committed);
    world->known = broker->committed = broker->latest;

    LIST_EACH (note, broker->batch) {
        if (note->decided)
            note->decided->actor->decided = note->decided->seq;
        check_lease_changes(world, note->call, note->leases);
    }
    broker->batch.len = 0;
    world->broker = running;
}

void disk_lose_batch(World *world, Broker *broker)
{
    set_latest(broker, broker->committed);
    LIST_EACH (note, broker->batch) {
        if (!note->decided)
            continue;
        REQUIRE(world, !note->decided->confirmed, "P1: a %s was confirmed, and is lost",
                OPS[note->call->op].name);
        note->decided->verdict = NULL;
        note->decided->is_held = false;
    }
    broker->batch.len = 0;
}

/* A disk that has refused one commit is likely to refuse the next. */
static CommitResult choose_fate(World *world)
{
    Broker *broker = world->broker;
    if (broker->down || (broker->batch_wrote && broker_may_crash(world, CRASH_ODDS)))
        return COMMIT_BROKEN;
    if (!broker->batch_wrote || !broker->server || world->calm)
        return COMMIT_DONE;
    if (broker->has_refused ? percent(world, 40) : between(world, 1, FAULT_ODDS) <= world->fault_rate)
        return ONE_OF(world, CommitResult, COMMIT_REFUSED, COMMIT_REFUSED, COMMIT_AGAIN);
    return COMMIT_DONE;
}

CommitResult sim_store_commit(Store *store, GError **error)
{
    World *world = broker_world();
    Broker *broker = world->broker;
    g_autoptr(GError) cause = NULL;
    if (broker->is_bystander)
        return store_commit(store, error);
    CommitResult fate = choose_fate(world);
    if (fate == COMMIT_DONE) {
        CommitResult result = store_commit(store, &cause);
        /* The database may still get the batch, until the next broker becomes active. */
        broker->is_bystander |= broker->machine && result == COMMIT_REFUSED;
        if (broker->is_bystander) {
            if (cause)
                g_propagate_error(error, g_steal_pointer(&cause));
            return result;
        }
        REQUIRE(world, result == COMMIT_DONE, "%s",
                cause ? cause->message : "the run has outgrown the store's first map; use fewer steps");
        disk_keep_batch(world, broker);
    } else {
        trace_note(world, "the batch is lost");
        store_abort(store);
        disk_lose_batch(world, broker);
    }
    if (fate == COMMIT_DONE && broker->batch_wrote)
        broker_may_crash(world, CRASH_ODDS);
    if (fate == COMMIT_REFUSED || fate == COMMIT_BROKEN)
        error_set(error, ERROR_STORAGE, "the disk has failed");
    broker->has_refused |= fate == COMMIT_REFUSED;
    world->coverage->refusals += fate == COMMIT_REFUSED;
    broker->batch_wrote = false;
    return fate;
}

static void check_waiter(World *world, const Call *call, Arena *arena)
{
    const Server *server = world->broker->server;
    if (call->busy_team) {
        const TeamRecords *team = team_in(world->known, call->busy_team);
        REQUIRE(world, team && team->is_busy, "a %s still waits after the last slice", OPS[call->op].name);
        return;
    }
    Applied applied;
    Command command = {.key = call->actor->key,
                       .client = call->actor->client,
                       .request = request_of(call, 0),
                       .now = sim_clock_wall(),
                       .clock = server->clock};
    rules_apply(server->store, &command, &applied, arena);
    REQUIRE(world, applied.waits, "a waiting %s has its answer, and no effect woke it", command.request.op);
}

/* An actor that was not heard in this step may have been forgotten by the server, and not told yet. */
void check_waiters(World *world, Arena *arena)
{
    store_begin(world->broker->server->store);
    LIST_EACH (actor, world->actors)
        LIST_EACH (call, (*actor)->open)
            if ((*call)->parked && (*actor)->heard == world->step && !(*actor)->dead)
                check_waiter(world, *call, arena);
    store_abort(world->broker->server->store);
}
