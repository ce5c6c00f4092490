/*
 * One connection from a sandbox. It is a tunnel, or carries one plain request: what follows that request is
 * dropped, so a second one can reach no host unchecked.
 */
#pragma once

#include "worker-shim/proxy/allowlist.h"
#include "worker-shim/proxy/resolver.h"

typedef struct Connection Connection;

/* What the connections of one proxy share. */
typedef struct {
    Allowlist allowlist;
    Resolver *resolver;
    GQueue connections;
    /* `grant` is what would allow it. */
    void (*refused)(void *data, const char *grant);
    Admission (*admit)(void *data, const char *host);
    void (*closed)(void *data);
    void *data;
} Relay;

/* It takes the socket. With a `local_port`, that leads straight to this port of the machine's loopback. */
void connection_start(Relay *relay, int client, int local_port);
void connection_free(Connection *connection);
