#include "tests/sim/machines.h"

#include "base/files.h"
#include "base/keypair.h"
#include "base/paths.h"
#include "broker/database/snapshots.h"
#include "tests/sim/chance.h"
#include "tests/sim/check_leases.h"
#include "tests/sim/network.h"
#include "tests/sim/trace.h"

/* A lease lasts three seconds. A broker whose lease was cut short by a clock may answer reads until then. */
#define LEASE (3 * SECOND)

enum {
    STRIKE_ODDS = 300,
    PAUSE_ODDS = 1500,
};

static int64_t any_end(World *world)
{
    return world->now + between(world, 100, 2 * LEASE);
}

static void give_turn(World *world, Machine *machine)
{
    world->broker = &machine->broker;
    g_async_queue_push(machine->turns, world);
    g_async_queue_pop(world->machines->turns);
    world->broker = &world->machines->checked->broker;
}

void machine_wait(World *world)
{
    Machine *machine = world->broker->machine;
    g_async_queue_push(world->machines->turns, world);
    g_async_queue_pop(machine->turns);
}

void machine_may_pause(World *world)
{
    if (world->calm || between(world, 1, PAUSE_ODDS) > 1)
        return;
    trace_note(world, "a broker is paused in a statement");
    world->broker->machine->paused_until = any_end(world);
    machine_wait(world);
}

void machine_take_turn(World *world)
{
    Machine *machine = world->broker->machine;
    machine->is_between_turns = true;
    machine_wait(world);
    machine->is_between_turns = false;
    if (world->over)
        return;
    /* The step's own list may be gone before a paused broker has read it all. */
    g_autoptr(Arena) arena = arena_new();
    PacketList requests = {0};
    LIST_EACH (packet, machine->requests)
        *LIST_PUSH(arena, &requests) = *packet;
    broker_serve(world, requests, arena);
}

void machine_becomes_active(World *world, Store *store)
{
    Broker *earlier = &world->machines->checked->broker, *broker = world->broker;
    if (broker->down || database_server_has_fenced(world, broker->machine))
        return;
    trace_note(world, "a broker becomes active");
    world->coverage->failovers += earlier != broker;
    disk_lose_batch(world, earlier);
    Broker checks = *earlier;
    earlier->is_bystander = true;
    earlier->leases.len = 0;
    earlier->committed = earlier->latest = NULL;
    broker->is_bystander = broker->batch_wrote = false;
    broker->running = checks.running;
    broker->leases = checks.leases;
    broker->committed = broker->latest = checks.committed;
    broker->machine->term = world->machines->checked->term + 1;
    world->machines->checked = broker->machine;
    LIST_EACH (actor, world->actors)
        actor_reconnect(*actor);
    leases_restart(world);
    disk_check_store(world, store);
}

void check_bystander_frame(World *world, const ReplyFrame *frame)
{
    bool trusts_clocks = world->now > world->machines->clock_jumped_at + 3 * LEASE;
    REQUIRE(world, !frame->replies.len || !world->broker->machine->has_late_request || !trusts_clocks,
            "P1: a broker answers after another has become active");
}

/* The database may be away, and may have a newer snapshot, so this often does nothing. */
static void upload_snapshot(const char *store)
{
    g_autoptr(Database) database = database_new("", DEADLINES_LONG, NULL);
    if (database_connect(database, 0, NULL))
        snapshot_upload(database, store, NULL);
}

static void run_once(World *world, Machine *machine)
{
    Broker *broker = &machine->broker;
    g_autoptr(GError) error = NULL;
    broker->down = false;
    broker->is_bystander = true;
    broker->server = server_open(machine->home, &(BrokerListen){0}, &error);
    if (broker->server)
        server_run(broker->server, false, &error);
    REQUIRE(world, !error || broker->down || error_code(error) == ERROR_UNREACHABLE, "a broker fails: %s",
            error->message);
    g_clear_pointer(&broker->server, server_close);
    broker->down = false;
    broker->is_bystander = true;
}

static void *run_machine(void *data)
{
    Machine *machine = data;
    World *world = g_async_queue_pop(machine->turns);
    g_autofree char *store = g_build_filename(machine->home, HOME_STORE, NULL);
    while (!world->over) {
        run_once(world, machine);
        if (percent(world, 50))
            upload_snapshot(store);
        if (percent(world, 30))
            tree_remove(store, NULL);
        machine->paused_until = any_end(world);
        machine_wait(world);
    }
    machine->has_ended = true;
    g_async_queue_push(world->machines->turns, world);
    return NULL;
}

static void strike(World *world)
{
    Machines *machines = world->machines;
    Machine *victim = percent(world, 70)
                          ? machines->checked
                          : machines->all.items[between(world, 0, (int64_t)machines->all.len - 1)];
    Server *server = victim->is_between_turns ? victim->broker.server : NULL;
    int64_t roll = between(world, 1, 100);
    trace_note(world, "a broker or the database is struck");
    if (roll <= 15)
        victim->paused_until = any_end(world);
    else if (roll <= 30)
        victim->cut_from_database_until = any_end(world);
    else if (roll <= 40)
        victim->cut_from_clients_until = any_end(world);
    else if (roll <= 55 && server)
        server->stopping = true;
    else if (roll <= 70 && server)
        victim->broker.down = true;
    else
        database_server_strike(world);
}

/* Clients try the standbys mostly when the active broker is silent. */
static bool is_reached(World *world, const Machine *machine, bool is_standby)
{
    if (world->calm)
        return !is_standby;
    return world->now >= machine->cut_from_clients_until &&
           (!is_standby ||
            percent(world, world->now < world->machines->checked->cut_from_clients_until ? 20 : 2));
}

/* A standby that has nothing to do gets no turn, as a switch of threads is slow. */
static void offer_turn(World *world, Machine *machine, PacketList requests)
{
    const Broker *broker = &machine->broker;
    bool is_standby = machine->is_between_turns && broker->server->is_standby;
    machine->requests = requests;
    machine->is_reached = is_reached(world, machine, is_standby);
    if (!is_standby || machine->is_reached || world->now - broker->last_tick >= broker->tick_interval)
        give_turn(world, machine);
}

void machines_serve(World *world, PacketList requests)
{
    Machines *machines = world->machines;
    if (!world->calm && between(world, 1, STRIKE_ODDS) == 1)
        strike(world);
    database_server_step(world);
    LIST_EACH (machine, machines->all)
        if (world->calm || (*machine)->paused_until <= world->now)
            offer_turn(world, *machine, requests);
}

static Machine *machine_new(World *world, const char *folder, const KeyPair *broker_keys)
{
    size_t number = world->machines->all.len;
    Machine *machine = ARENA_NEW(world->arena, Machine);
    *machine = (Machine){.broker = {.machine = machine, .is_bystander = true},
                         .home = arena_printf(world->arena, "%s/%zu", folder, number),
                         .lead_key = number ? new_key(world) : world->lead_key,
                         .turns = g_async_queue_new()};
    REQUIRE(
        world,
        keypair_save(arena_printf(world->arena, "%s/" HOME_BROKER_KEY, machine->home), broker_keys, NULL) &&
            file_save(arena_printf(world->arena, "%s/" HOME_DATABASE, machine->home), "", NULL),
        "cannot make %s", machine->home);
    machine->thread = g_thread_new("broker", run_machine, machine);
    return machine;
}

void machines_run(World *world, const char *folder, int count)
{
    Machines machines = {.turns = g_async_queue_new()};
    KeyPair broker_keys = keypair_generate();
    broker_set_world(world);
    world->machines = &machines;
    g_assert(count > 1);
    while (count--) {
        Machine *machine = machine_new(world, folder, &broker_keys);
        *(Machine **)arena_push(world->arena, &machines.all, sizeof(Machine *)) = machine;
        machines.checked = machines.checked ? machines.checked : machine;
    }
    world->broker = &machines.checked->broker;
    machines.database =
        database_server_new(world, arena_printf(world->arena, "%s/first", folder), broker_keys.secret);
    while (!world->over)
        world_step(world);
    LIST_EACH (machine, machines.all) {
        while (!(*machine)->has_ended)
            give_turn(world, *machine);
        g_thread_join((*machine)->thread);
        g_async_queue_unref((*machine)->turns);
    }
    disk_lose_batch(world, world->broker);
    snapshot_free(world->broker->committed);
    g_async_queue_unref(machines.turns);
    world->machines = NULL;
}
