#include "client/identity.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/files.h"
#include "base/keypair.h"
#include "base/paths.h"
#include "client/broker_start.h"
#include "client/membership.h"

#define LEAD_TIMEOUT (15 * SECOND)

enum {
    RESTART_AFTER_MS = 300,
};

bool home_has_joined(const char *home)
{
    return folder_has(home, HOME_LEAD_MEMBERSHIP);
}

/* The credentials include the lead's secret only if the home has joined another broker. */
static bool find_broker(const char *home, Credentials *credentials, Arena *arena, GError **error)
{
    Membership membership;
    KeyPair broker;
    if (home_has_joined(home)) {
        if (!membership_load(arena_printf(arena, "%s/" HOME_LEAD_MEMBERSHIP, home), &membership, arena,
                             error))
            return false;
        *credentials = membership.credentials;
        return true;
    }
    if (!keypair_load(arena_printf(arena, "%s/" HOME_BROKER_KEY, home), &broker, error))
        return false;
    *credentials =
        (Credentials){.home = arena_text(arena, home), .broker_key = arena_text(arena, broker.public)};
    return true;
}

bool identity_load(const char *home, const char *key_path, Credentials *credentials, Arena *arena,
                   GError **error)
{
    KeyPair client_keys;
    if (!find_broker(home, credentials, arena, error) || !keypair_load(key_path, &client_keys, error))
        return false;
    credentials->secret = arena_text(arena, client_keys.secret);
    return true;
}

static bool require_local_broker(const char *home, bool start_broker, GError **error)
{
    if (!start_broker)
        return broker_can_be_reached(home) || fail(error, ERROR_UNREACHABLE, "no broker is running");
    if (folder_has(home, HOME_HOST_MEMBERSHIP) && !folder_has(home, HOME_STORE))
        return fail(
            error, ERROR_FORBIDDEN,
            "%s is the home of a host that has joined another broker, so it starts none of its own; use "
            "`lead join TOKEN`, or another SQUADBUS_HOME",
            home);
    return broker_ensure(home, error);
}

Client *lead_connect(const char *home, bool start_broker, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    ClientOptions options = {
        .timeout = LEAD_TIMEOUT, .restart_after = start_broker ? RESTART_AFTER_MS : 0, .memory = home};
    bool found = home_has_joined(home)
                     ? find_broker(home, &options.credentials, arena, error)
                     : require_local_broker(home, start_broker, error) &&
                           identity_load(home, arena_printf(arena, "%s/" HOME_LEAD_KEY, home),
                                         &options.credentials, arena, error);
    return found ? client_new(&options) : NULL;
}

Client *lead_connect_as(const Client *lead, const char *secret)
{
    ClientOptions options = {*client_credentials(lead), .timeout = LEAD_TIMEOUT,
                             .restart_after = RESTART_AFTER_MS};
    options.credentials.secret = secret;
    return client_new(&options);
}
