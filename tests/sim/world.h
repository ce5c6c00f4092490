/*
 * One simulated run: the real server and rules on a real store, among model leads, hosts and shims. All
 * chance comes from the seed, and all that the run allocates lasts as long as it does.
 */
#pragma once

#include <inttypes.h>

#include "base/clock.h"
#include "base/error.h"
#include "broker/rules/apply.h"

typedef struct World World;
typedef struct Actor Actor;
typedef struct Call Call;
typedef struct Broker Broker;
typedef struct Machines Machines;
typedef struct Snapshot Snapshot;

/* `reply` is NULL after a refusal. */
typedef void (*Answered)(Actor *actor, const Call *call, const void *reply);

/* A request, over all the times that it is sent. */
struct Call {
    Actor *actor; /* NULL for the broker's own */
    Op op;
    int64_t id, team, seq;
    TeamChoice choice; /* in place of the team's id */
    const void *request;
    Bytes body;
    Answered answered;
    int64_t first_sent, last_sent;
    bool parked, finished;
    int64_t busy_team;    /* the team for whose unfinished work it last waited, or 0 */
    bool is_held;         /* the write has taken effect, but its reply waited for its last slice */
    bool confirmed;       /* the broker has replied that the request took effect */
    const Reply *verdict; /* of a write that the rules have carried out or refused */
};

typedef LIST_OF(Call *) CallList;

/* A process with a connection. Each kind of model begins with one. */
struct Actor {
    World *world;
    Caller kind;
    const char *key;
    int64_t client, seq;
    int64_t decided; /* the last of its writes with a verdict that was committed */
    CallList open;
    int64_t paused_until;
    int64_t heard; /* the step in which the broker last took a frame of it */
    bool connected, dead;
    void (*act)(Actor *actor);
    const Actor *parent;
};

typedef struct {
    Actor *sender; /* of a request */
    Call *call;    /* NULL for a beat */
    int64_t ack, age;
    const Reply *reply; /* NULL on the way to the broker */
    int64_t due;
} Packet;

typedef LIST_OF(Packet) PacketList;

/* What all runs together have reached. */
typedef struct {
    int64_t steps, commands, repeats, fenced, crashes, refusals, sliced, failovers;
    int64_t succeeded[OP_COUNT];
} Coverage;

struct World {
    uint32_t seed;
    bool traces;
    Coverage *coverage;
    Arena *arena;
    GRand *random;

    int64_t step, steps_with_faults;
    int64_t now;  /* the clients' time, which never goes back */
    int64_t skew; /* how far the time of day differs from `now` */
    bool calm;    /* faults have stopped, and everyone works towards the end */
    bool over;
    /* Percentages, which each seed chooses. */
    int fault_rate, lead_pace, agent_whims, agent_haste, failed_starts, remoteness, squads, backlogs;
    int slicing; /* of the steps in which the broker has a tiny budget for each slice */
    int most_teams;
    GPtrArray *kept_snapshots;

    Broker *broker;
    Machines *machines;        /* NULL unless several brokers share a database */
    const Snapshot *known;     /* the store as last committed */
    const char *lead_key;      /* the person's */
    const char *model_keys[2]; /* of the models that it may admit as leads */
    LIST_OF(Actor *) actors;
    PacketList packets;
    CallList calls; /* by id */
    int64_t serial;
};

/* Ends the process with status 1 if a promise is broken. */
void world_run(uint32_t seed, int64_t steps, int brokers, const char *folder, bool traces,
               Coverage *coverage);

void world_step(World *world);

G_NORETURN void violation(const World *world, const char *format, ...) G_GNUC_PRINTF(2, 3);
#define REQUIRE(world, condition, ...) ((condition) ? (void)0 : violation(world, __VA_ARGS__))
