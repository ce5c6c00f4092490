/* The server turns frames into commands for the rules, commits them, and then acts on their effects. */
#pragma once

#include "broker/server/blobs.h"
#include "broker/server/leases.h"
#include "broker/server/listener.h"
#include "broker/server/peers.h"

typedef struct Standby Standby;

/* See slices.h. */
typedef struct {
    int64_t budget; /* see Command.budget */
    GQueue requests;
    int64_t last_upload, last_team;
    bool has_stored_work; /* the store may have unfinished work, or an abandoned upload */
} Slices;

typedef struct {
    char *home, *store_folder, *lead_key;
    int lock_fd;
    Store *store;
    Router *router;
    Listener listener;
    Peers *peers;
    Leases *leases;
    Blobs *blobs;
    Slices slices;
    /* These two are NULL unless the broker shares a database. */
    Database *database;
    Standby *standby;
    bool is_standby;

    int64_t clock; /* see Command.clock */
    int64_t clock_saved, next_deadline, live_teams;
    int64_t started_at, last_request;
    bool reserve_is_full;
    int64_t growth_mark; /* store_growth_mark when the reserve was last measured */
    BrokerCounters counters;

    bool stopping;
    GError *failure; /* why the server must exit, or NULL */
} Server;

/* The error is ERROR_CONFLICT if the home has a broker already. For `listen`, see listener_open. */
Server *server_open(const char *home, const BrokerListen *listen, GError **error);
/* Runs until the broker is told to stop or, if `on_demand` is set, has been idle for long. */
bool server_run(Server *server, bool on_demand, GError **error);
/*
 * A failure is only logged, because the store has the revocations too, and the next start or a restore tries
 * again.
 */
void server_save_revocations(const Server *server);
/* Loads what the server keeps in memory, as it starts or becomes active. */
bool server_load_state(Server *server, GError **error);
bool server_knows_key(Server *server, const char *key);
/* Admits the home's own lead, and those of the other brokers' homes. */
bool server_admit_leads(Server *server, TextList others, GError **error);
/* Returns false once the server's home has been removed. */
bool server_owns_home(const Server *server);
void server_close(Server *server);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Server, server_close)
