/* The broker's TCP endpoint, which the home remembers. */
#pragma once

#include "broker/server/router.h"
#include "schemas/types.h"

typedef struct {
    Router *router;
    char *file, *advertised_file;
    char *wanted;     /* the endpoint that the home remembers, or NULL */
    char *bound;      /* NULL while the endpoint cannot be bound */
    char *advertised; /* the address for other machines, or NULL if that is the bound one */
} Listener;

/*
 * If `change` has no address, listens on the remembered endpoint. If that cannot be bound, as when a laptop
 * is on another network, local work goes on and listener_retry tries again.
 */
bool listener_open(Listener *listener, Router *router, const char *home, const BrokerListen *change,
                   GError **error);
void listener_clear(Listener *listener);
void listener_retry(Listener *listener);
/* Changes only what is given. Port 0 picks a free port. */
bool listener_configure(Listener *listener, const BrokerListen *change, GError **error);
/*
 * The address that another machine should connect to, or NULL if the listener is not bound. The caller frees
 * the result.
 */
char *listener_address(const Listener *listener);
