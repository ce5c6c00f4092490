/*
 * Requests to the broker, on the default main context. A request outlives lost connections and broker
 * restarts: it is sent again until it is answered, and takes effect once. Of several brokers that share a
 * database, the client finds the active one, and moves on when that changes.
 */
#pragma once

#include "schemas/protocol.h"

typedef struct Client Client;

typedef struct {
    Credentials credentials;
    /*
     * A request fails when the broker has been silent for this many milliseconds; 0 for never. A waiting
     * request is exempt once the broker has been reached, unless the broker is the home's own and no longer
     * runs.
     */
    int64_t timeout;
    /* Restarts a crashed broker after it has been away for this many milliseconds; 0 for never. */
    int64_t restart_after;
    bool retries_forever; /* on every request: see client_send_retrying */
    const char *memory;   /* the home that remembers the addresses of several brokers, or NULL */
} ClientOptions;

Client *client_new(const ClientOptions *options);
/*
 * Opens another connection with the same credentials, for a display that stays open: it is pinned to the
 * team, and never gives up on the broker. The broker limits the waiting requests of a connection, and only
 * closing the connection withdraws them, so each thing that is watched for a while should have its own.
 */
Client *client_open_persistent(const Client *original, int64_t team);
/* Calls no callback, and may not be called from one. */
void client_free(Client *client);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Client, client_free)

/* Their `brokers` follow what the brokers say, with the active one first. */
const Credentials *client_credentials(const Client *client);
/* The address at which the client last reached a broker. NULL for the home's own. */
const char *client_address(const Client *client);
/* While `stays` is set, requests go to the home's own broker even if that is a standby. */
void client_stay_home(Client *client, bool stays);
/* Explains why the client is not connected now. NULL if it is connected. */
const char *client_connection_error(const Client *client);
/* Calls `changed`, which may be NULL, whenever a connection is made, is lost or cannot be made. */
void client_watch_connection(Client *client, void (*changed)(void *data), void *data);
/* Chooses the team that later requests refer to. */
void client_choose_team(Client *client, const TeamChoice *choice);

/*
 * From now on, sends heartbeats often enough to keep a lease of this length, and calls `renewed` after each
 * answer from the broker.
 */
void client_keep_lease(Client *client, int64_t lease, void (*renewed)(void *data), void *data);
/* When, on clock_boot, the lease runs out unless the broker answers again. */
int64_t client_lease_end(const Client *client);

/*
 * Called once for each request, and never from inside client_send. Either `reply`, which has the op's reply
 * type, or `error` is set; neither outlives the call. The callback may send requests, but may not block.
 */
typedef void (*Answered)(void *data, const void *reply, const GError *error);

/* Returns an id for client_forget. `answered` may be NULL. */
int64_t client_send(Client *client, Op op, const void *request, Answered answered, void *data);
/*
 * For a daemon's request that is safe to repeat. It is retried without a time limit, even while the broker's
 * disk is full.
 */
int64_t client_send_retrying(Client *client, Op op, const void *request, Answered answered, void *data);
/* Cancels the request's callback. A write may still take effect. */
void client_forget(Client *client, int64_t id);
/* Whether any write is unanswered. */
bool client_is_writing(const Client *client);
