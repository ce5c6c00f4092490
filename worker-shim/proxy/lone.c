#include "worker-shim/proxy/lone.h"

#include "base/error.h"
#include "base/files.h"
#include "base/text_list.h"
#include "worker-shim/proxy/refusals.h"

/* Not TMPDIR: it is /tmp that no sandbox sees. */
#define FOLDER "/tmp/squadbus-proxy-XXXXXX"

struct LoneProxy {
    Arena *arena;
    const Confinement *confinement;
    const char *folder;
    Proxy *proxy;
    TextList refused;
};

static bool survey(void *lone, Reach *reach, Arena *arena, GError **error)
{
    g_auto(GStrv) environment = g_get_environ();
    return reach_survey(NULL, ((LoneProxy *)lone)->confinement, environment, reach, arena, error);
}

static void on_refused(void *data, const char *grant)
{
    LoneProxy *lone = data;
    refusals_add(&lone->refused, grant, lone->arena);
}

LoneProxy *lone_proxy_new(Confinement *confinement, Children *children, GError **error)
{
    Arena *arena = arena_new();
    g_autoptr(LoneProxy) lone = ARENA_NEW(arena, LoneProxy);
    *lone = (LoneProxy){arena, confinement, .folder = g_mkdtemp(arena_text(arena, FOLDER))};
    if (!lone->folder) {
        error_set_errno(error, ERROR_FAILED, "cannot make a folder in /tmp");
        return NULL;
    }
    confinement->proxy = arena_printf(arena, "%s/proxy.sock", lone->folder);
    lone->proxy =
        proxy_new(confinement->proxy, children, &(ProxyOwner){survey, on_refused, lone, NULL}, error);
    return lone->proxy ? g_steal_pointer(&lone) : NULL;
}

void lone_proxy_free(LoneProxy *lone)
{
    g_clear_pointer(&lone->proxy, proxy_free);
    if (lone->folder)
        tree_remove(lone->folder, NULL);
    arena_free(lone->arena);
}

const char *lone_proxy_explain(LoneProxy *lone, const char *output)
{
    TextList local = refusals_of_loopback(output, lone->arena);
    LIST_EACH (grant, local)
        if (!text_list_has(lone->confinement->network, *grant))
            on_refused(lone, *grant);
    return lone->refused.len ? refusals_describe(lone->refused, lone->arena) : NULL;
}
