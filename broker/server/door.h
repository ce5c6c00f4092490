/* The broker's sockets: who is let in, and frames in and out. */
#pragma once

#include <zmq.h>

#include "base/keypair.h"

typedef struct Door Door;

typedef struct {
    bool (*knows)(void *data, const char *key);
    void (*readable)(void *data);
    void *data;
} DoorKeeper;

/* The caller holds the home's lock: binding removes whatever is at the socket's path. */
Door *door_open(const char *home, const KeyPair *keys, const DoorKeeper *keeper, GError **error);
void door_close(Door *door);
/* Returns the endpoint with its real port, for g_free, or NULL. */
char *door_listen(Door *door, const char *endpoint, GError **error);
void door_stop_listening(Door *door, const char *endpoint);

typedef struct {
    GBytes *address; /* of the connection; never to be sent, logged or stored */
    GBytes *body;    /* NULL if there was not exactly one */
    char *key;       /* the sender's, as the handshake proved it */
} Arrival;

void arrival_clear(Arrival *arrival);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Arrival, arrival_clear)

/* False if nothing waits. */
bool door_receive(Door *door, Arrival *arrival);
/* Never blocks. False if the connection is gone or takes no more. `body` is released on another thread. */
bool door_send(Door *door, GBytes *address, GBytes *body);
