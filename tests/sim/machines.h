/*
 * Several brokers on the database of database.c, each with a home and a thread of its own. Only one thread
 * runs at a time, so a run still depends only on its seed, and a broker can be paused in the middle of a
 * statement.
 *
 * The broker that last became active is the one whose commands are checked. The others are bystanders: the
 * only promise about them is that nothing that they do counts.
 */
#pragma once

#include "tests/sim/broker.h"

struct Machine {
    Broker broker;
    const char *home, *lead_key;
    GThread *thread;
    GAsyncQueue *turns;
    PacketList requests; /* for its next turn */
    bool is_reached;     /* by the clients, in that turn */
    bool is_between_turns, has_ended;
    bool has_late_request; /* the batch has a request that arrived after another broker became active */
    int64_t term;          /* counts the times that any broker has become active, up to this one's last */
    int64_t paused_until, cut_from_database_until, cut_from_clients_until;
};

typedef struct DatabaseServer DatabaseServer;

struct Machines {
    LIST_OF(Machine *) all;
    Machine *checked;
    GAsyncQueue *turns; /* of the thread that steps the world */
    DatabaseServer *database;
    int64_t clock_jumped_at;
};

/* Runs the world, with this many brokers, until it is over. */
void machines_run(World *world, const char *folder, int count);
/* Gives each broker that is not paused a turn. Each broker that the clients reach gets these requests. */
void machines_serve(World *world, PacketList requests);

/* These are called in a broker's thread. */

/* Waits for the next turn, and serves its requests. */
void machine_take_turn(World *world);
/* Lets the world go on, sometimes, for longer than a lease. */
void machine_may_pause(World *world);
void machine_wait(World *world);
void machine_becomes_active(World *world, Store *store);
/* Checks a frame that a bystander sends. */
void check_bystander_frame(World *world, const ReplyFrame *frame);

/* The simulated database, which starts with the empty store in `folder`. */
DatabaseServer *database_server_new(World *world, const char *folder, const char *broker_key);
/* Lets the statements that were delayed on their way take effect. */
void database_server_step(World *world);
/* Restarts the database, fails it over to its synchronous replica, or sets its clock forward. */
void database_server_strike(World *world);
/* Whether another broker has added an entry since this one last did. */
bool database_server_has_fenced(const World *world, const Machine *machine);
