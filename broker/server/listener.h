/* The broker's TCP endpoint, which the home remembers. */
#pragma once

#include "broker/server/router.h"

typedef struct {
    Router *router;
    char *file;
    char *wanted; /* as it is remembered; NULL for none */
    char *bound;  /* NULL while it cannot be bound */
} Listener;

/*
 * With `endpoint` NULL it listens where it did before. If it cannot, as when a laptop is on another network,
 * local work goes on and listener_retry tries again.
 */
bool listener_open(Listener *listener, Router *router, const char *home, const char *endpoint,
                   GError **error);
void listener_clear(Listener *listener);
void listener_retry(Listener *listener);
/* `endpoint` is tcp://ADDR:PORT, where port 0 picks a free one, or `none`. */
bool listener_change(Listener *listener, const char *endpoint, GError **error);
/* For a bound listener: what another machine should dial. The caller frees it. */
char *listener_address(const Listener *listener);
