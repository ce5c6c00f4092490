#include "client/broker_start.h"

#include <unistd.h>

#include "base/clock.h"
#include "base/crash_mark.h"
#include "base/error.h"
#include "base/files.h"
#include "base/paths.h"
#include "base/program.h"

#define START_TIMEOUT (2 * MINUTE)

enum {
    POLL_US = 5000,
};

bool broker_is_running(const char *home)
{
    g_autofree char *lock = g_build_filename(home, HOME_BROKER_LOCK, NULL);
    return file_is_locked(lock);
}

bool broker_can_be_reached(const char *home)
{
    return broker_is_running(home) &&
           (folder_has(home, HOME_LEAD_KEY) || folder_has(home, HOME_BROKER_SOCKET));
}

bool broker_has_crashed(const char *home)
{
    return !broker_is_running(home) && crash_is_marked(home);
}

void broker_forget_crash(const char *home)
{
    g_autofree char *path = g_build_filename(home, HOME_BROKER_LOCK, NULL);
    g_auto(Descriptor) lock = broker_has_crashed(home) ? file_lock(path, NULL) : -1;
    if (lock < 0)
        return;
    crash_mark_from_socket(home);
    crash_mark_clear(home);
}

static bool spawn_broker(const char *home, const BrokerSetup *setup, Daemon *daemon, GError **error)
{
    g_autofree char *program = program_path("squadbus-broker");
    g_autofree char *log = g_build_filename(home, HOME_LOGS, "broker.log", NULL);
    g_auto(GStrv) environment = g_environ_setenv(g_get_environ(), "SQUADBUS_HOME", home, TRUE);
    /* The URL may hold a password, so it is not an argument. */
    if (setup->database)
        environment = g_environ_setenv(environment, DATABASE_VARIABLE, setup->database, TRUE);
    const char *argv[] = {program, "--on-demand", NULL, NULL, NULL, NULL, NULL}, **next = argv + 2;
    if (setup->listen.address) {
        *next++ = "--listen";
        *next++ = setup->listen.address;
    }
    if (setup->listen.advertise) {
        *next++ = "--advertise";
        *next = setup->listen.advertise;
    }
    return home_prepare(home, error) &&
           daemon_start(&(Program){argv, environment, .directory = "/"}, log, daemon, error);
}

bool broker_ensure(const char *home, GError **error)
{
    return broker_ensure_with(home, &(BrokerSetup){0}, error);
}

bool broker_ensure_with(const char *home, const BrokerSetup *setup, GError **error)
{
    for (int64_t deadline = clock_monotonic() + START_TIMEOUT; clock_monotonic() < deadline;) {
        if (broker_is_running(home)) {
            if (folder_has(home, HOME_BROKER_SOCKET))
                return true;
            g_usleep(POLL_US);
            continue;
        }
        Daemon daemon;
        g_autoptr(GError) cause = NULL;
        if (spawn_broker(home, setup, &daemon, &cause) && daemon_await(&daemon, &cause))
            return true;
        /* A conflict means that another command has just started one, or that the setup's port is in use. */
        ErrorCode code = error_code(cause);
        if (code != ERROR_CONFLICT || (setup->listen.address && !broker_is_running(home)))
            return fail(error, code == ERROR_STORAGE || setup->database ? code : ERROR_UNREACHABLE,
                        "the broker cannot start: %s", cause->message);
    }
    return fail(error, ERROR_UNREACHABLE, "another process holds the store in %s, and does not serve it",
                home);
}

void broker_start_detached(const char *home)
{
    Daemon daemon;
    if (spawn_broker(home, &(BrokerSetup){0}, &daemon, NULL)) {
        close(daemon.hold_fd);
        close(daemon.report_fd);
    }
}
