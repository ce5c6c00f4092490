/* The broker's TCP endpoint, which the home remembers. */
#pragma once

#include "broker/server/router.h"

typedef struct {
    Router *router;
    char *file;
    char *wanted; /* the endpoint that the home remembers, or NULL */
    char *bound;  /* NULL while the endpoint cannot be bound */
} Listener;

/*
 * If `endpoint` is NULL, listens on the remembered endpoint. If that cannot be bound, as when a laptop is on
 * another network, local work goes on and listener_retry tries again.
 */
bool listener_open(Listener *listener, Router *router, const char *home, const char *endpoint,
                   GError **error);
void listener_clear(Listener *listener);
void listener_retry(Listener *listener);
/* `endpoint` is tcp://ADDR:PORT, where port 0 picks a free one, or `none`. */
bool listener_change(Listener *listener, const char *endpoint, GError **error);
/*
 * The address that another machine should connect to. The listener must be bound. The caller frees the
 * result.
 */
char *listener_address(const Listener *listener);
