/* A proxy for checks that no shim has started: the hooks that `lead` runs itself. */
#pragma once

#include "worker-shim/proxy/proxy.h"

typedef struct LoneProxy LoneProxy;

/* Sets `confinement->proxy`. The confinement must outlast it. NULL on failure. */
LoneProxy *lone_proxy_new(Confinement *confinement, Children *children, GError **error);
void lone_proxy_free(LoneProxy *lone);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(LoneProxy, lone_proxy_free)

/* What it has refused, in a sentence. NULL if nothing. */
const char *lone_proxy_explain(LoneProxy *lone, const char *output);
