#include "lead/core/host_restarter.h"

#include "client/local_host.h"

enum {
    POLL_INTERVAL_MS = 1000,
    MAX_BACKOFF_POLLS = 60,
};

struct HostRestarter {
    const Lead *lead;
    const char *host_key;
    int dead_polls;
    int backoff_polls; /* extra polls to wait, because the last start failed */
    guint timer;
};

static gboolean on_poll(void *data)
{
    HostRestarter *restarter = data;
    /*
     * The host must look dead twice, because a host whose team has ended removes its lock just before its
     * key.
     */
    bool is_dead = local_host_is_dead(restarter->lead->home, restarter->host_key);
    restarter->dead_polls = is_dead ? restarter->dead_polls + 1 : 0;
    if (restarter->dead_polls < 2 + restarter->backoff_polls)
        return G_SOURCE_CONTINUE;

    restarter->dead_polls = 0;
    g_autoptr(GError) error = NULL;
    if (local_host_ensure(restarter->lead->home, restarter->host_key, &error)) {
        restarter->backoff_polls = 0;
        lead_note(restarter->lead, "the team's local host had died, and was started again");
        return G_SOURCE_CONTINUE;
    }

    if (!restarter->backoff_polls)
        lead_note(restarter->lead, "%s; it will be tried again", error->message);
    restarter->backoff_polls = CLAMP(2 * restarter->backoff_polls, 1, MAX_BACKOFF_POLLS);
    return G_SOURCE_CONTINUE;
}

HostRestarter *host_restarter_new(const Lead *lead, const char *host_key)
{
    HostRestarter *restarter = g_new(HostRestarter, 1);
    *restarter =
        (HostRestarter){lead, host_key, .timer = g_timeout_add(POLL_INTERVAL_MS, on_poll, restarter)};
    return restarter;
}

void host_restarter_free(HostRestarter *restarter)
{
    g_clear_handle_id(&restarter->timer, g_source_remove);
    g_free(restarter);
}
