/*
 * One connection from a sandbox: a tunnel, or a single plain request. Whatever follows that request is
 * dropped, so that a second request cannot reach a host unchecked.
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
    /* `grant` is the grant that would allow the refused host. */
    void (*refused)(void *data, const char *grant);
    Admission (*admit)(void *data, const char *host);
    void (*closed)(void *data);
    void *data;
} ConnectionContext;

/* Takes over the socket. With a `local_port`, the client is relayed straight to that port of the loopback. */
void connection_start(ConnectionContext *context, int client, int local_port);
void connection_free(Connection *connection);
