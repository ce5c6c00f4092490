#include "worker-shim/proxy/standalone.h"

#include "base/error.h"
#include "base/files.h"
#include "base/text_list.h"
#include "worker-shim/proxy/refusals.h"

/* TMPDIR is not used, because only /tmp is certain to be hidden from every sandbox. */
#define FOLDER_TEMPLATE "/tmp/squadbus-proxy-XXXXXX"

struct StandaloneProxy {
    Arena *arena;
    const Confinement *confinement;
    const char *folder;
    Proxy *proxy;
    TextList refused;
};

static bool build_allowlist(void *standalone, Allowlist *allowlist, Arena *arena, GError **error)
{
    g_auto(GStrv) environment = g_get_environ();
    return allowlist_build(NULL, ((StandaloneProxy *)standalone)->confinement, environment, allowlist, arena,
                           error);
}

static void on_refused(void *data, const char *grant)
{
    StandaloneProxy *standalone = data;
    refusals_add(&standalone->refused, grant, standalone->arena);
}

StandaloneProxy *standalone_proxy_new(Confinement *confinement, Children *children, GError **error)
{
    Arena *arena = arena_new();
    g_autoptr(StandaloneProxy) standalone = ARENA_NEW(arena, StandaloneProxy);
    *standalone =
        (StandaloneProxy){arena, confinement, .folder = g_mkdtemp(arena_text(arena, FOLDER_TEMPLATE))};
    if (!standalone->folder) {
        error_set_errno(error, ERROR_FAILED, "cannot make a folder in /tmp");
        return NULL;
    }
    confinement->proxy = arena_printf(arena, "%s/proxy.sock", standalone->folder);
    standalone->proxy = proxy_new(confinement->proxy, children,
                                  &(ProxyOwner){build_allowlist, on_refused, standalone, NULL}, error);
    return standalone->proxy ? g_steal_pointer(&standalone) : NULL;
}

void standalone_proxy_free(StandaloneProxy *standalone)
{
    g_clear_pointer(&standalone->proxy, proxy_free);
    if (standalone->folder)
        tree_remove(standalone->folder, NULL);
    arena_free(standalone->arena);
}

const char *standalone_proxy_explain(StandaloneProxy *standalone, const char *output)
{
    TextList local = refusals_of_loopback(output, standalone->arena);
    LIST_EACH (grant, local)
        if (!text_list_has(standalone->confinement->network, *grant))
            on_refused(standalone, *grant);
    return standalone->refused.len ? refusals_describe(standalone->refused, standalone->arena) : NULL;
}
