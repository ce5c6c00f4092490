/* The real server, on a simulated machine: broker.c is its process, router.c its socket, disk.c its commits.
 */
#pragma once

#include "broker/server/server.h"
#include "tests/sim/world.h"

typedef struct {
    const char *key;
    int64_t shortest, longest; /* of the lengths that it has had */
    int64_t heard;             /* in running time; when it began, if not `renewed` */
    bool renewed;
} Lease;

typedef struct {
    Call *decided; /* the write that got its verdict from it, if any */
    const Call *call;
    LeaseChangeList leases;
} Uncommitted;

struct Broker {
    Server *server; /* NULL while it starts */
    bool down;      /* it has crashed, so nothing that it still does has any effect */
    bool begins_epoch;

    GSourceFunc tick;
    void *ticker;
    int64_t tick_interval, last_tick;
    int64_t running;  /* the time in which it ran */
    bool has_refused; /* a commit, in this step */
    LIST_OF(Lease) leases;

    RouterCallbacks callbacks;
    PacketList arrivals;
    size_t arrived;

    Snapshot *committed, *latest;
    LIST_OF(Uncommitted) batch;
    bool batch_wrote, step_changed;
};

/* The world whose broker is running. The functions that stand in for the machine are given no context. */
World *broker_world(void);

/* Starts it again after each crash or stop, until the world is over. Each turn of its loop is a world_step.
 */
void broker_run(World *world, const char *home);
/* Lets it do what is due, and answer these requests. */
void broker_serve(World *world, PacketList requests, Arena *arena);
/* Its clock passes in one go what would take a tick for each tenth of a second. */
void broker_run_for(World *world, int64_t span);
/* With a small chance it crashes now. Returns whether it is down. */
bool broker_may_crash(World *world, int64_t one_in);

/* Hands it these, and a beat from everyone who is awake. */
void router_deliver(World *world, PacketList requests, Arena *arena);

/* No request that it keeps waiting has an answer. */
void check_waiters(World *world, Arena *arena);
