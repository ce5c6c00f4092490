#include "tests/sim/broker.h"

#include "schemas/codec/fields.h"
#include "tests/sim/chance.h"
#include "tests/sim/checks.h"
#include "tests/sim/network.h"
#include "tests/sim/trace.h"

typedef struct {
    const char *key;
    int64_t length, end;
} Lease;

typedef struct {
    Call *call;
    Topic topic;
} Waiter;

typedef struct {
    Packet packet;
    Applied applied;
    bool decides; /* it gave its call the verdict */
} Job;

typedef LIST_OF(Job) JobList;

struct Broker {
    const char *folder;
    Store *store;
    Snapshot *committed, *latest;
    LIST_OF(Lease) leases;
    LIST_OF(Waiter) waiters;
    int64_t next_deadline;
    bool begins_epoch;
};

static void set_lease(World *world, LeaseChange change)
{
    Broker *broker = world->broker;
    size_t kept = 0;
    LIST_EACH (lease, broker->leases)
        if (!g_str_equal(lease->key, change.key))
            broker->leases.items[kept++] = *lease;
    broker->leases.len = kept;
    if (change.length)
        *LIST_PUSH(world->arena, &broker->leases) =
            (Lease){arena_text(world->arena, change.key), change.length, world->clock + change.length};
}

static void set_latest(Broker *broker, Snapshot *snapshot)
{
    if (broker->latest != broker->committed)
        snapshot_free(broker->latest);
    broker->latest = snapshot;
}

static void start(World *world)
{
    Broker *broker = world->broker;
    g_autoptr(GError) error = NULL;
    broker->store = store_open(broker->folder, &error);
    REQUIRE(world, broker->store, "%s", error->message);
    store_begin(broker->store);
    world->clock = rules_load_clock(broker->store);
    broker->next_deadline = rules_next_deadline(broker->store);
    LeaseChangeList leases = rules_leases(broker->store, world->arena);
    LIST_EACH (lease, leases)
        set_lease(world, *lease);
    Snapshot *found = snapshot_take(world, broker->store, NULL);
    store_abort(broker->store);
    if (!broker->committed) {
        world->known = broker->committed = broker->latest = found;
        return;
    }
    REQUIRE(world, snapshot_mark(found) == snapshot_mark(broker->committed),
            "P1: after a crash, the store is not as it was last committed");
    snapshot_free(found);
}

static void crash(World *world)
{
    Broker *broker = world->broker;
    trace_note(world, "the broker crashes");
    world->coverage->crashes++;
    store_close(broker->store);
    set_latest(broker, broker->committed);
    LIST_EACH (waiter, broker->waiters)
        waiter->call->parked = false;
    broker->waiters.len = broker->leases.len = 0;
    start(world);
}

static Command command_for(const World *world, const Packet *packet)
{
    const Call *call = packet->call;
    return (Command){
        .key = call->actor ? call->actor->key : NULL,
        .client = call->actor ? call->actor->client : 0,
        .ack = packet->ack,
        .request = {.choice.team_id = call->team,
                    .op = OPS[call->op].name,
                    .seq = call->seq,
                    .age = packet->age,
                    .body = call->body},
        .now = world->now + world->skew,
        .clock = world->clock,
    };
}

static void apply(World *world, Job *job, Arena *arena)
{
    Broker *broker = world->broker;
    Call *call = job->packet.call;
    Command command = command_for(world, &job->packet);
    rules_apply(broker->store, &command, &job->applied, arena);
    world->coverage->commands++;
    world->coverage->succeeded[call->op] += !job->applied.reply.code;
    Snapshot *after = OPS[call->op].writes ? snapshot_take(world, broker->store, broker->latest) : NULL;
    Change change = {world, &job->packet, &job->applied, broker->latest, after, broker->store};
    trace_change(&change);
    job->decides = check_command(&change);
    if (after)
        set_latest(broker, after);
    if (!job->decides)
        return;
    Reply *verdict = ARENA_NEW(world->arena, Reply);
    *verdict = job->applied.reply;
    record_detach(&REPLY_TYPE, verdict, world->arena);
    call->verdict = verdict;
}

static bool is_woken(const Waiter *waiter, const Effects *effects)
{
    const Topic *own = &waiter->topic;
    LIST_EACH (topic, effects->topics)
        if (topic->team == own->team &&
            (topic->kind == TOPIC_WHOLE_TEAM || (topic->kind == own->kind && topic->id == own->id)))
            return true;
    LIST_EACH (change, effects->leases)
        if (!change->length && g_str_equal(change->key, waiter->call->actor->key))
            return true;
    return false;
}

static void wake(Broker *broker, const Effects *effects, JobList *woken, Arena *arena)
{
    size_t kept = 0;
    LIST_EACH (waiter, broker->waiters) {
        waiter->call->parked = !waiter->call->actor->dead && !is_woken(waiter, effects);
        if (waiter->call->parked)
            broker->waiters.items[kept++] = *waiter;
        else if (!waiter->call->actor->dead)
            LIST_PUSH(arena, woken)->packet.call = waiter->call;
    }
    broker->waiters.len = kept;
}

static void deliver(World *world, const Job *job, JobList *woken, Arena *arena)
{
    Call *call = job->packet.call;
    if (call->op == OP_LEASE_LAPSE && !call->actor)
        set_lease(world, (LeaseChange){((const LeaseLapse *)call->request)->key, 0});
    LIST_EACH (change, job->applied.effects.leases)
        set_lease(world, *change);
    wake(world->broker, &job->applied.effects, woken, arena);
    if (!call->actor || call->parked)
        return;
    if (job->applied.waits) {
        call->parked = true;
        *LIST_PUSH(world->arena, &world->broker->waiters) = (Waiter){call, job->applied.topic};
        return;
    }
    Reply *reply = ARENA_NEW(world->arena, Reply);
    *reply = job->applied.reply;
    record_detach(&REPLY_TYPE, reply, world->arena);
    network_send(world, (Packet){.call = call, .reply = reply});
}

static bool crashes_now(World *world)
{
    return !world->calm && world->step && between(world, 1, 2000) <= world->fault_rate;
}

static bool commit(World *world, JobList jobs)
{
    Broker *broker = world->broker;
    g_autoptr(GError) error = NULL;
    if (crashes_now(world)) {
        LIST_EACH (job, jobs)
            if (job->decides)
                job->packet.call->verdict = NULL;
        return false;
    }
    rules_save_clock(broker->store, world->clock);
    broker->next_deadline = rules_next_deadline(broker->store);
    REQUIRE(world, store_commit(broker->store, &error) == COMMIT_DONE, "%s",
            error ? error->message : "the run has outgrown the store's first map; use fewer steps");
    if (broker->latest != broker->committed)
        snapshot_free(broker->committed);
    world->known = broker->committed = broker->latest;
    LIST_EACH (job, jobs)
        if (job->decides)
            job->packet.call->actor->decided = job->packet.call->seq;
    return !crashes_now(world);
}

static void check_waiters(World *world, Arena *arena)
{
    Broker *broker = world->broker;
    store_begin(broker->store);
    LIST_EACH (waiter, broker->waiters) {
        Applied applied;
        Command command = command_for(world, &(Packet){.call = waiter->call});
        rules_apply(broker->store, &command, &applied, arena);
        REQUIRE(world, applied.waits, "a waiting %s has its answer, and no effect woke it",
                command.request.op);
    }
    store_abort(broker->store);
}

static void run_batch(World *world, JobList jobs, Arena *arena)
{
    bool wrote = false;
    while (jobs.len) {
        JobList woken = {0};
        store_begin(world->broker->store);
        LIST_EACH (job, jobs) {
            apply(world, job, arena);
            wrote |= job->applied.wrote;
        }
        if (!commit(world, jobs)) {
            crash(world);
            return;
        }
        LIST_EACH (job, jobs)
            deliver(world, job, &woken, arena);
        jobs = woken;
    }
    if (wrote)
        check_waiters(world, arena);
}

static void add_own(World *world, JobList *jobs, Op op, const void *request, Arena *arena)
{
    LIST_PUSH(arena, jobs)->packet.call = call_new(world, op, request);
}

/* Beats are not sent one by one: whoever is awake keeps its lease. */
static bool beats(const World *world, const char *key)
{
    LIST_EACH (actor, world->actors)
        if (actor_is_awake(*actor) && g_str_equal((*actor)->key, key))
            return true;
    return false;
}

void broker_serve(World *world, PacketList requests, Arena *arena)
{
    Broker *broker = world->broker;
    JobList jobs = {0};
    LIST_EACH (packet, requests)
        LIST_PUSH(arena, &jobs)->packet = *packet;
    LIST_EACH (lease, broker->leases) {
        if (lease->end < world->clock)
            add_own(world, &jobs, OP_LEASE_LAPSE, &(LeaseLapse){lease->key}, arena);
        else if (beats(world, lease->key))
            lease->end = world->clock + lease->length;
    }
    if (broker->next_deadline <= world->clock)
        add_own(world, &jobs, OP_TIMER_FIRE, NULL, arena);
    if (broker->begins_epoch)
        add_own(world, &jobs, OP_EPOCH_BEGIN, NULL, arena);
    broker->begins_epoch = false;
    run_batch(world, jobs, arena);
}

void broker_plan_epoch(World *world)
{
    world->broker->begins_epoch = true;
}

void broker_open(World *world, const char *folder)
{
    world->broker = ARENA_NEW(world->arena, Broker);
    world->broker->folder = folder;
    start(world);
    JobList jobs = {0};
    add_own(world, &jobs, OP_LEAD_ADMIT, &(LeadAdmit){world->lead_key}, world->arena);
    run_batch(world, jobs, world->arena);
}

void broker_close(World *world)
{
    snapshot_free(world->broker->committed);
    store_close(world->broker->store);
}
