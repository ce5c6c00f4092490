/*
 * A shim's two proxies: one for its agent, and one for setups, gates and hooks, which may reach no provider.
 */
#pragma once

#include "worker-shim/worker/shim.h"

typedef struct Network Network;

/* Returns NULL on failure. */
Network *network_new(Shim *shim, GError **error);
void network_free(Network *network);
/* Call it with each new assignment, which may bring what `lead allow` has added. */
void network_update(Network *network);

/* Sets the confinement's grants and proxy. */
void network_confine(const Network *network, bool is_for_checks, Confinement *confinement);
/* The number of refusals that checks have met so far. A step notes it at its start, for network_explain. */
int64_t network_refusal_count(const Network *network);
/* Returns a step's output plus a sentence on the hosts that were refused since `refusals_at_start`. The
 * caller frees it.
 */
char *network_explain(Network *network, int64_t refusals_at_start, const char *output);
