/* A team's local host. */
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/files.h"
#include "base/paths.h"
#include "client/identity.h"
#include "client/local_host.h"
#include "worker-shim/host/host.h"

/* The host may start before its team is submitted, and `lead` may be killed before the team arrives. */
#define ADMISSION_TIMEOUT (10 * SECOND)
#define RESTART_BROKER_AFTER (3 * SECOND)

static void on_ready(void *reported_ready)
{
    *(bool *)reported_ready = true;
    daemon_ready();
}

static void wait_for_end_of_input(void)
{
    char byte;
    while (read(STDIN_FILENO, &byte, 1) > 0)
        continue;
}

static bool lock_and_run(HostSetup *setup, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(GError) cause = NULL;
    g_autofree char *home = home_path();
    g_auto(Descriptor) lock = file_lock(arena_printf(arena, "%s/" HOST_LOCK_FILE, setup->folder), error);
    if (lock < 0 || !identity_load(home, arena_printf(arena, "%s/" HOST_KEY_FILE, setup->folder),
                                   &setup->client.credentials, arena, error))
        return false;
    setup->client.memory = home;
    wait_for_end_of_input();
    if (host_run(setup, &cause))
        return true;
    /* The broker revokes a local host's key when the team ends. */
    if (error_code(cause) == ERROR_REVOKED)
        return tree_remove(setup->folder, error);
    g_propagate_error(error, g_steal_pointer(&cause));
    return false;
}

bool host_run_local(const char *folder, GError **error)
{
    bool reported_ready = false;
    HostSetup setup = {
        .folder = folder,
        .client.restart_after = RESTART_BROKER_AFTER,
        .admission_timeout = ADMISSION_TIMEOUT,
        .ready = on_ready,
        .data = &reported_ready,
    };
    bool done = lock_and_run(&setup, error);
    if (!reported_ready && done)
        daemon_ready();
    else if (!reported_ready)
        daemon_failed(*error);
    return done;
}
