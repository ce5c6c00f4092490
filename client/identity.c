#include "client/identity.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/keypair.h"
#include "base/paths.h"
#include "client/broker_start.h"

#define LEAD_PATIENCE (15 * SECOND)

enum {
    LEAD_REVIVES_AFTER_MS = 300,
};

bool identity_load(const char *home, const char *key_path, Credentials *credentials, Arena *arena,
                   GError **error)
{
    g_autofree char *broker_path = g_build_filename(home, HOME_BROKER_KEY, NULL);
    KeyPair broker, own;
    if (!keypair_load(broker_path, &broker, error) || !keypair_load(key_path, &own, error))
        return false;
    *credentials = (Credentials){
        .home = arena_text(arena, home),
        .broker_key = arena_text(arena, broker.public),
        .secret = arena_text(arena, own.secret),
    };
    return true;
}

Client *lead_connect(const char *home, bool start_broker, GError **error)
{
    if (start_broker && !broker_ensure(home, error))
        return NULL;
    if (!start_broker && !broker_is_running(home)) {
        error_set(error, ERROR_UNREACHABLE, "no broker is running");
        return NULL;
    }
    g_autoptr(Arena) arena = arena_new();
    g_autofree char *key_path = g_build_filename(home, HOME_LEAD_KEY, NULL);
    ClientOptions options = {.patience = LEAD_PATIENCE,
                             .revive_after = start_broker ? LEAD_REVIVES_AFTER_MS : 0};
    return identity_load(home, key_path, &options.credentials, arena, error) ? client_new(&options) : NULL;
}
