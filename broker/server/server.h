/* The shell around the rules: it gives them commands, and acts on what they have committed. */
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
    GError *failure; /* why it cannot go on */
} Server;

/* The error is ERROR_CONFLICT if the home has a broker already. For `listen`, see listener_open. */
Server *server_open(const char *home, const char *listen, GError **error);
/* Until it is told to stop or, if `on_demand`, has long had nothing to do. */
bool server_run(Server *server, bool on_demand, GError **error);
/* A failure is only logged: the store has them too, and the next start or a restore tries again. */
void server_save_revocations(const Server *server);
/* False once its home has been removed. */
bool server_owns_home(const Server *server);
void server_close(Server *server);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Server, server_close)
