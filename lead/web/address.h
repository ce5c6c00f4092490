/* Where the console listens, and under which names it may be reached. */
#pragma once

#include "schemas/types.h"

/* The default port for TLS or a proxy, and the near end of a tunnel to a Unix socket. */
#define FIXED_PORT 7412

typedef struct {
    int socket;         /* listening */
    int port;           /* of the socket; 0 for a Unix socket */
    const char *path;   /* of a Unix socket, or NULL */
    bool is_tls;        /* the server itself ends TLS */
    bool is_wildcard;   /* it listens on all of the machine's addresses */
    const char *host;   /* as --listen names it, or the machine's name for a wildcard */
    const char *origin; /* what the user opens, such as "http://127.0.0.1:7412" */
} Address;

/*
 * Checks the settings, and starts to listen. It refuses to serve the network without TLS, and to keep a token
 * where another user could take the console's place.
 */
bool address_open(const WebSettings *settings, Address *address, Arena *arena, GError **error);

/*
 * Whether a request with these headers is meant for the console. A page from another site that has pointed
 * its own name at this machine fails the first test, and one that calls across sites fails the second.
 */
bool address_has_host(const Address *address, const char *host);
bool address_has_origin(const Address *address, const char *host, const char *origin);
