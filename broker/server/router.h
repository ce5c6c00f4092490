/* The broker's sockets, on CZMQ: a ROUTER for all clients, and the ZAP handler that checks their keys. */
#pragma once

#include <czmq.h>

#include "base/keypair.h"

typedef struct Router Router;

typedef enum {
    ADMISSION_GRANTED,
    ADMISSION_DENIED,
    /* The connection is closed without a verdict, so the client tries again. */
    ADMISSION_UNDECIDED,
} Admission;

typedef struct {
    Admission (*check_key)(void *data, const char *key);
    void (*readable)(void *data);
    void *data;
} RouterCallbacks;

/*
 * A process has one router at a time. The caller must hold the home's lock, because binding removes whatever
 * is at the socket's path.
 */
Router *router_open(const char *home, const KeyPair *keys, const RouterCallbacks *callbacks, GError **error);
void router_close(Router *router);

/* Returns the endpoint with the port that was really bound, or NULL. The caller frees it. */
char *router_listen(Router *router, const char *endpoint, GError **error);
void router_stop_listening(Router *router, const char *endpoint);

static inline void frame_free(void *frame)
{
    zframe_destroy(&(zframe_t *){frame});
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC(zframe_t, frame_free)

/* One message from a client. */
typedef struct {
    zframe_t *address; /* the connection's routing id, which must never be sent, logged or stored */
    zframe_t *body;
    const char *key;   /* the sender's public key, as the handshake proved it; lives as long as `body` */
    bool is_multipart; /* further frames followed the body, and were dropped */
} Incoming;

/* Returns false if no message is waiting. Otherwise the caller owns the two frames. */
bool router_receive(Router *router, Incoming *incoming);
/* Whether the message came by TCP, and not by the socket in the home. */
bool router_is_remote(const Incoming *incoming);
/*
 * Never blocks. Returns false if the connection is gone or its queue is full. ZeroMQ's own thread releases
 * `body` once it has been sent.
 */
bool router_send(Router *router, zframe_t *address, GBytes *body);
