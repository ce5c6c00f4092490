/* A shim's two proxies: one for its agent, and one for setups, gates and hooks, which get no provider. */
#pragma once

#include "worker-shim/worker/shim.h"

typedef struct Network Network;

/* NULL on failure. */
Network *network_new(Shim *shim, GError **error);
void network_free(Network *network);
/* Call it with each new assignment, which may bring what `lead allow` has added. */
void network_update(Network *network);

/* Sets its grants and its proxy. */
void network_confine(const Network *network, bool is_for_checks, Confinement *confinement);
/* For a step: how many refusals checks have met so far. */
int64_t network_mark(const Network *network);
/* The output of a step that has failed, with what was refused since that mark. The caller frees it. */
char *network_explain(Network *network, int64_t mark, const char *output);
