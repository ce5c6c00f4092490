/* The server turns frames into commands for the rules, commits them, and then acts on their effects. */
#pragma once

#include "broker/server/blobs.h"
#include "broker/server/leases.h"
#include "broker/server/listener.h"
#include "broker/server/peers.h"

typedef struct {
    char *home, *store_folder;
    int lock_fd;
    Store *store;
    Router *router;
    Listener listener;
    Peers *peers;
    Leases *leases;
    Blobs *blobs;

    int64_t clock; /* see Command.clock */
    int64_t clock_saved, next_deadline, live_teams;
    int64_t started_at, last_request;
    bool reserve_is_full;
    BrokerCounters counters;

    bool stopping;
    GError *failure; /* why the server must exit, or NULL */
} Server;

/* The error is ERROR_CONFLICT if the home has a broker already. For `listen`, see listener_open. */
Server *server_open(const char *home, const char *listen, GError **error);
/* Runs until the broker is told to stop or, if `on_demand` is set, has been idle for long. */
bool server_run(Server *server, bool on_demand, GError **error);
/*
 * A failure is only logged, because the store has the revocations too, and the next start or a restore tries
 * again.
 */
void server_save_revocations(const Server *server);
/* Returns false once the server's home has been removed. */
bool server_owns_home(const Server *server);
void server_close(Server *server);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Server, server_close)
