#include "tests/sim/broker.h"

#include "broker/server/batch.h"
#include "tests/sim/chance.h"
#include "tests/sim/check_leases.h"
#include "tests/sim/machines.h"
#include "tests/sim/seams.h"
#include "tests/sim/trace.h"

/* Each run has a process of its own. */
static World *running_world;

World *broker_world(void)
{
    return running_world;
}

void broker_set_world(World *world)
{
    running_world = world;
}

int64_t sim_clock_boot(void)
{
    return running_world->now;
}

void sim_g_usleep(G_GNUC_UNUSED gulong microseconds)
{
    /* The world's clock stops when the run is over, and a starting broker would then wait for ever. */
    running_world->now += running_world->over ? SECOND : 0;
    machine_wait(running_world);
}

bool sim_rules_migrate(Store *store, GError **error)
{
    if (running_world->machines)
        machine_becomes_active(running_world, store);
    return rules_migrate(store, error);
}

int64_t sim_clock_monotonic(void)
{
    return running_world->now;
}

int64_t sim_clock_wall(void)
{
    return running_world->now + running_world->skew;
}

guint sim_g_timeout_add(guint interval, GSourceFunc tick, void *data)
{
    Broker *broker = running_world->broker;
    broker->tick = tick;
    broker->ticker = data;
    broker->tick_interval = interval;
    broker->last_tick = running_world->now;
    return 1;
}

gboolean sim_g_source_remove(G_GNUC_UNUSED guint source)
{
    return TRUE;
}

guint sim_signal_watch(G_GNUC_UNUSED int number, G_GNUC_UNUSED void (*arrived)(void *data),
                       G_GNUC_UNUSED void *data)
{
    return 1;
}

void sim_log_line(G_GNUC_UNUSED const char *format, ...)
{
}

/* The server makes its own key and the lead's, and the router asks for neither. */
KeyPair sim_keypair_generate(void)
{
    KeyPair pair = {0};
    const Machine *machine = running_world->broker->machine;
    g_strlcpy(pair.public, machine ? machine->lead_key : running_world->lead_key, sizeof pair.public);
    return pair;
}

bool sim_keypair_save(G_GNUC_UNUSED const char *path, G_GNUC_UNUSED const KeyPair *pair,
                      G_GNUC_UNUSED GError **error)
{
    return true;
}

gboolean sim_g_main_context_iteration(G_GNUC_UNUSED GMainContext *context, G_GNUC_UNUSED gboolean may_block)
{
    Broker *broker = running_world->broker;
    if (broker->machine)
        machine_take_turn(running_world);
    else
        world_step(running_world);
    broker->server->stopping |= running_world->over || broker->down;
    return TRUE;
}

bool broker_may_crash(World *world, int64_t one_in)
{
    Broker *broker = world->broker;
    if (!broker->down && broker->server && !world->calm && between(world, 1, one_in) <= world->fault_rate) {
        trace_note(world, "the broker crashes");
        world->coverage->crashes++;
        broker->down = true;
    }
    return broker->down;
}

/* Whether this is the active broker, whose promises are checked. */
static bool is_checked(const Broker *broker)
{
    return !broker->is_bystander && !broker->server->is_standby;
}

void broker_run_for(World *world, int64_t span)
{
    Broker *broker = world->broker;
    if (broker->machine && !(broker->machine->is_between_turns && is_checked(broker)))
        return;
    broker->server->clock += span;
    broker->running += span;
    broker->last_tick = MIN(broker->last_tick, world->now - broker->tick_interval);
}

static void tick(World *world)
{
    Broker *broker = world->broker;
    broker->running += MIN(world->now - broker->last_tick, LONGEST_GAP_MS);
    broker->last_tick = world->now;
    broker->tick(broker->ticker);
    /* A lease that has run out in a busy team ends only after the team's last slice. */
    if (!broker->down && is_checked(broker) && !broker->has_refused && !has_busy_team(world->known))
        check_leases_end(world);
}

void broker_serve(World *world, PacketList requests, Arena *arena)
{
    Broker *broker = world->broker;
    broker->has_refused = broker->step_changed = false;
    broker->server->slices.budget = percent(world, world->slicing) ? ONE_OF(world, int64_t, 1, 8, 30, 60) : 0;
    if (world->now - broker->last_tick >= broker->tick_interval)
        tick(world);
    /* A restore finishes all slices first. */
    if (is_checked(broker) && broker->begins_epoch && !has_busy_team(world->known)) {
        g_autoptr(Batch) batch = batch_new(broker->server);
        batch_add_broker_command(batch, OP_EPOCH_BEGIN, &(EpochBegin){0});
        batch_run(batch, NULL);
        broker->begins_epoch = false;
    }
    router_deliver(world, requests, arena);
    if (broker->step_changed && !broker->down && is_checked(broker))
        check_waiters(world, arena);
}

void broker_run(World *world, const char *home)
{
    Broker *broker = world->broker = ARENA_NEW(world->arena, Broker);
    broker_set_world(world);
    while (!world->over) {
        g_autoptr(GError) error = NULL;
        broker->down = false;
        broker->server = server_open(home, &(BrokerListen){0}, &error);
        REQUIRE(world, broker->server, "the broker cannot start: %s", error->message);
        leases_restart(world);
        REQUIRE(world, server_run(broker->server, false, &error) || broker->down, "the broker fails: %s",
                error->message);
        g_clear_pointer(&broker->server, server_close);
    }
    snapshot_free(broker->committed);
}
