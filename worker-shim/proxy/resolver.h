/*
 * Resolves host names in a child process, since that blocks. Concurrent queries for a name share one answer.
 */
#pragma once

#include "base/children.h"
#include "worker-shim/proxy/address.h"

typedef struct Resolver Resolver;
/* The list is empty if the name has no address. It lasts only for the call. */
typedef void (*Resolved)(void *data, AddressList addresses);

Resolver *resolver_new(Children *children);
/* The main loop must not run again with the Children that resolver_new was given. */
void resolver_free(Resolver *resolver);

/* Calls back once, and may do so before it returns. */
void resolver_ask(Resolver *resolver, const char *host, Resolved resolved, void *data);
void resolver_cancel(Resolver *resolver, void *data);

/* `worker-shim step resolve`: prints the addresses of the name on standard input. */
int step_resolve(void);
