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

typedef struct Machine Machine;

struct Broker {
    Server *server; /* NULL while the server starts */
    bool down;      /* the broker has crashed, so nothing that it still does has any effect */
    bool begins_epoch;
    /* These two are for a broker that shares a database; see machines.h. */
    Machine *machine;
    bool is_bystander;

    GSourceFunc tick;
    void *ticker;
    int64_t tick_interval, last_tick;
    int64_t running;  /* how long the broker has run */
    bool has_refused; /* the disk has refused a commit in this step */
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
void broker_set_world(World *world);

/*
 * Runs the broker, and restarts it after each crash or stop, until the run is over. Each turn of its loop is
 * a world_step.
 */
void broker_run(World *world, const char *home);
/* Lets the broker do what is due, and answer these requests. */
void broker_serve(World *world, PacketList requests, Arena *arena);
/* Advances the broker's clock in one step, instead of one tick for each tenth of a second. */
void broker_run_for(World *world, int64_t span);
/* Crashes the broker with a small probability. Returns whether it is down. */
bool broker_may_crash(World *world, int64_t one_in);

/* Hands the broker these requests, and a heartbeat from every actor that is awake. */
void router_deliver(World *world, PacketList requests, Arena *arena);

/* The broker's open batch has become durable, or never will. */
void disk_keep_batch(World *world, Broker *broker);
void disk_lose_batch(World *world, Broker *broker);
/* Checks that the store holds what was last committed. */
void disk_check_store(World *world, Store *store);

/* Checks that no request which the broker keeps waiting could be answered now. */
void check_waiters(World *world, Arena *arena);
