#include "tests/sim/world.h"

#include <stdio.h>
#include <unistd.h>

#include "tests/sim/broker.h"
#include "tests/sim/chance.h"
#include "tests/sim/machines.h"
#include "tests/sim/models.h"
#include "tests/sim/network.h"
#include "tests/sim/trace.h"

enum {
    LEADS = 2,
    LONGEST_STEP_MS = 20,
    STEPS_TO_END = 20000,
};

void violation(const World *world, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    printf("seed %" PRIu32 ", step %" PRId64 ": %s\n", world->seed, world->step, text);
    fflush(stdout);
    _exit(STATUS_FAILED);
}

static void kill_actor(World *world, Actor *victim)
{
    bool with_children = percent(world, 60);
    victim->dead = true;
    LIST_EACH (actor, world->actors)
        (*actor)->dead |= with_children && (*actor)->parent == victim;
    if (g_str_equal(victim->key, world->lead_key))
        lead_start(world, world->lead_key);
}

/* No network keeps a packet for so long. */
static void let_ages_pass(World *world, bool broker_runs)
{
    int64_t span = ONE_OF(world, int64_t, MINUTE, 40 * MINUTE, 2 * HOUR, 2 * DAY);
    trace_note(world, broker_runs ? "a long time passes" : "the broker sleeps");
    world->packets.len = 0;
    world->now += span;
    if (broker_runs)
        broker_run_for(world, span);
}

static void strike(World *world)
{
    Actor *victim = world->actors.items[between(world, 0, (int64_t)world->actors.len - 1)];
    int64_t roll = between(world, 1, 100);
    if (roll <= 40)
        kill_actor(world, victim);
    else if (roll <= 80)
        victim->paused_until = world->now + between(world, 100, 3000);
    else if (roll <= 88)
        world->skew = between(world, -DAY, DAY);
    else if (roll <= 98)
        let_ages_pass(world, percent(world, 50));
    else
        world->broker->begins_epoch = true;
}

static void bury_the_dead(World *world)
{
    size_t kept = 0;
    LIST_EACH (actor, world->actors)
        if (!(*actor)->dead)
            world->actors.items[kept++] = *actor;
    world->actors.len = kept;
}

static void check_end(World *world)
{
    world->over = !world->known->teams.len && !world->known->has_uploads;
    if (!world->known->teams.len) {
        REQUIRE(world, world->step < world->steps_with_faults + STEPS_TO_END,
                "P13: staged tasks are never deleted");
        return;
    }
    const Team *team = &world->known->teams.items[0].team;
    REQUIRE(world, world->step < world->steps_with_faults + STEPS_TO_END,
            "P5: team %" PRId64 " never ends: it is %s, with %" PRId64 " tasks pending and %" PRId64
            " in progress",
            team->id, enum_name(&TEAM_STATE_TYPE, team->state), team->counts.pending - team->counts.stuck,
            team->counts.in_progress);
}

void world_step(World *world)
{
    g_autoptr(Arena) arena = arena_new();
    int64_t span = between(world, 1, LONGEST_STEP_MS);
    world->step++;
    world->coverage->steps++;
    world->now += span;
    bury_the_dead(world);
    if (!world->calm && between(world, 1, 1000) <= world->fault_rate)
        strike(world);
    hosts_revive(world);
    for (size_t i = 0; i < world->actors.len; i++)
        if (actor_is_awake(world->actors.items[i]) && percent(world, 50))
            world->actors.items[i]->act(world->actors.items[i]);
    PacketList requests = network_advance(world, arena);
    if (world->machines)
        machines_serve(world, requests);
    else
        broker_serve(world, requests, arena);
    if (world->step == world->steps_with_faults) {
        trace_note(world, "faults stop");
        world->calm = true;
    }
    if (world->calm)
        check_end(world);
}

void world_run(uint32_t seed, int64_t steps, int brokers, const char *folder, bool traces, Coverage *coverage)
{
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    World world = {.seed = seed,
                   .traces = traces,
                   .steps_with_faults = steps,
                   .coverage = coverage,
                   .arena = arena,
                   .random = random,
                   .now = 20000 * DAY};
    world.fault_rate = ONE_OF(&world, int, 0, 2, 5, 10, 20);
    world.lead_pace = ONE_OF(&world, int, 3, 10, 25);
    world.agent_whims = ONE_OF(&world, int, 15, 50, 90);
    world.agent_haste = ONE_OF(&world, int, 3, 10, 30);
    world.failed_starts = ONE_OF(&world, int, 0, 0, 0, 10, 70);
    world.remoteness = ONE_OF(&world, int, 0, 0, 30, 80);
    world.squads = ONE_OF(&world, int, 0, 30, 90);
    world.backlogs = ONE_OF(&world, int, 0, 0, 10, 25);
    world.slicing = ONE_OF(&world, int, 0, 0, 20, 80);
    g_autoptr(GPtrArray) kept_snapshots = g_ptr_array_new_with_free_func((GDestroyNotify)arena_free);
    world.kept_snapshots = kept_snapshots;
    world.most_teams = ONE_OF(&world, int, 1, world.remoteness ? 2 : 1, 2);
    world.lead_key = new_key(&world);
    for (size_t i = 0; i < G_N_ELEMENTS(world.model_keys); i++)
        world.model_keys[i] = new_key(&world);
    for (int i = 0; i < LEADS; i++)
        lead_start(&world, world.lead_key);
    if (brokers > 1)
        machines_run(&world, folder, brokers);
    else
        broker_run(&world, folder);
}
