#include "worker-shim/host/host.h"

#include <signal.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/files.h"
#include "base/log.h"
#include "base/paths.h"
#include "base/signals.h"
#include "client/identity.h"
#include "client/local_host.h"
#include "worker-shim/host/fleet.h"

/* It may be started before its team is submitted, and `lead` may be killed while that is on its way. */
#define ADMISSION_PATIENCE (10 * SECOND)
#define REVIVE_BROKER_AFTER (3 * SECOND)
#define EXIT_PATIENCE (3 * SECOND)

enum {
    RETRY_MS = 250,
    HOME_CHECK_MS = 2000,
};

typedef struct {
    const char *folder;
    Client *client;
    Fleet *fleet;
    int64_t started, seen, lease;
    guint retry_source;
    bool announced;
    bool team_ended, told_to_stop;
    GError *failure;
} HostDaemon;

static void on_orders(void *data, const void *reply, const GError *error);

static gboolean watch_orders(void *data)
{
    HostDaemon *host = data;
    host->retry_source = 0;
    client_insist(host->client, OP_HOST_WATCH, &(HostWatch){.seen = host->seen}, on_orders, host);
    return G_SOURCE_REMOVE;
}

static void on_refused(HostDaemon *host, const GError *error)
{
    bool revoked = error_code(error) == ERROR_REVOKED;
    bool unknown = revoked && g_str_equal(error->message, UNKNOWN_KEY_MESSAGE);
    if (unknown && !host->seen && clock_monotonic() < host->started + ADMISSION_PATIENCE)
        host->retry_source = g_timeout_add(RETRY_MS, watch_orders, host);
    else if (revoked)
        host->team_ended = true;
    else
        host->failure = g_error_copy(error);
}

static void on_orders(void *data, const void *reply, const GError *error)
{
    HostDaemon *host = data;
    const HostOrders *orders = reply;
    if (error) {
        on_refused(host, error);
        return;
    }
    if (orders->lease != host->lease)
        client_keep_lease(host->client, host->lease = orders->lease, NULL, NULL);
    if (orders->host->state == HOST_OFFLINE)
        client_insist(host->client, OP_HOST_HELLO, &(HostHello){0}, NULL, NULL);
    fleet_reconcile(host->fleet, orders->placements);
    host->seen = orders->host->revision;
    watch_orders(host);
}

static void on_stop_signal(void *data)
{
    ((HostDaemon *)data)->told_to_stop = true;
}

static gboolean check_home(void *data)
{
    HostDaemon *host = data;
    host->team_ended |= access(host->folder, F_OK) != 0;
    return G_SOURCE_CONTINUE;
}

static void serve(HostDaemon *host)
{
    guint sources[] = {
        signal_watch(SIGTERM, on_stop_signal, host),
        signal_watch(SIGINT, on_stop_signal, host),
        g_timeout_add(HOME_CHECK_MS, check_home, host),
    };
    watch_orders(host);
    while (!host->team_ended && !host->told_to_stop && !host->failure) {
        g_main_context_iteration(NULL, TRUE);
        /* Only once the broker knows which shims died with the last host, so that they get no more work. */
        if (!host->announced && host->seen && !client_is_writing(host->client)) {
            host->announced = true;
            daemon_ready();
        }
    }
    fleet_dismiss(host->fleet, host->told_to_stop ? EXIT_PATIENCE : 0);
    for (size_t i = 0; i < G_N_ELEMENTS(sources); i++)
        g_source_remove(sources[i]);
    g_clear_handle_id(&host->retry_source, g_source_remove);
}

static void await_release(void)
{
    char byte;
    while (read(STDIN_FILENO, &byte, 1) > 0)
        continue;
}

static bool run(HostDaemon *host, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    g_autofree char *home = home_path();
    ClientOptions options = {.revive_after = REVIVE_BROKER_AFTER};
    g_auto(Descriptor) lock = file_lock(arena_printf(arena, "%s/" HOST_LOCK_FILE, host->folder), error);
    if (lock < 0 || !identity_load(home, arena_printf(arena, "%s/" HOST_KEY_FILE, host->folder),
                                   &options.credentials, arena, error))
        return false;
    await_release();
    host->started = clock_monotonic();
    host->client = client_new(&options);
    host->fleet = fleet_new(host->client, host->folder);
    serve(host);
    fleet_free(host->fleet);
    client_free(host->client);
    if (host->team_ended)
        tree_remove(host->folder, NULL);
    if (host->failure)
        g_propagate_error(error, host->failure);
    return !host->failure;
}

bool host_run_local(const char *folder, GError **error)
{
    signal(SIGPIPE, SIG_IGN);
    HostDaemon host = {.folder = folder};
    bool done = run(&host, error);
    if (!host.announced && done)
        daemon_ready();
    else if (!host.announced)
        daemon_failed(*error);
    return done;
}
