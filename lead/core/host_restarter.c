#include "lead/core/host_restarter.h"

#include "client/local_host.h"

enum {
    LOOK_EVERY_MS = 1000,
    LONGEST_PAUSE_LOOKS = 60,
};

struct HostRestarter {
    const Lead *lead;
    const char *host_key;
    int dead_looks;
    int pause_looks; /* further looks to wait, because the last start failed */
    guint timer;
};

static gboolean on_look(void *data)
{
    HostRestarter *restarter = data;
    /*
     * The host must look dead twice, because a host whose team has ended removes its lock just before its
     * key.
     */
    bool is_dead = local_host_is_dead(restarter->lead->home, restarter->host_key);
    restarter->dead_looks = is_dead ? restarter->dead_looks + 1 : 0;
    if (restarter->dead_looks < 2 + restarter->pause_looks)
        return G_SOURCE_CONTINUE;

    restarter->dead_looks = 0;
    g_autoptr(GError) error = NULL;
    if (local_host_ensure(restarter->lead->home, restarter->host_key, &error)) {
        restarter->pause_looks = 0;
        lead_note(restarter->lead, "the team's local host had died, and was started again");
        return G_SOURCE_CONTINUE;
    }

    if (!restarter->pause_looks)
        lead_note(restarter->lead, "%s; it will be tried again", error->message);
    restarter->pause_looks = CLAMP(2 * restarter->pause_looks, 1, LONGEST_PAUSE_LOOKS);
    return G_SOURCE_CONTINUE;
}

HostRestarter *host_restarter_new(const Lead *lead, const char *host_key)
{
    HostRestarter *restarter = g_new(HostRestarter, 1);
    *restarter = (HostRestarter){lead, host_key, .timer = g_timeout_add(LOOK_EVERY_MS, on_look, restarter)};
    return restarter;
}

void host_restarter_free(HostRestarter *restarter)
{
    g_clear_handle_id(&restarter->timer, g_source_remove);
    g_free(restarter);
}
