/* A proxy for checks that no shim has started: the hooks that `lead` runs itself. */
#pragma once

#include "worker-shim/proxy/proxy.h"

typedef struct StandaloneProxy StandaloneProxy;

/* Sets `confinement->proxy`. The confinement must outlast the proxy. Returns NULL on failure. */
StandaloneProxy *standalone_proxy_new(Confinement *confinement, Children *children, GError **error);
void standalone_proxy_free(StandaloneProxy *standalone);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(StandaloneProxy, standalone_proxy_free)

/* A sentence that names the hosts that the proxy has refused, or NULL if there are none. */
const char *standalone_proxy_explain(StandaloneProxy *standalone, const char *output);
