#include "client/known_brokers.h"

#include <unistd.h>

#include "base/arena_paths.h"
#include "base/paths.h"
#include "base/text_list.h"
#include "schemas/codec/json_file.h"

static TextList load_addresses(const char *path, const char *broker_key, Arena *arena)
{
    KnownBrokers known;
    bool is_usable = access(path, F_OK) == 0 &&
                     json_file_load(&KNOWN_BROKERS_TYPE, path, &known, arena, NULL) &&
                     g_strcmp0(known.broker_key, broker_key) == 0;
    return is_usable ? known.addresses : (TextList){0};
}

void known_brokers_recall(const char *home, Credentials *credentials, Arena *arena)
{
    TextList known =
        load_addresses(path_join(arena, home, HOME_KNOWN_BROKERS), credentials->broker_key, arena);
    credentials->brokers = text_list_union(credentials->brokers, known, arena);
}

void known_brokers_save(const char *home, const Credentials *credentials)
{
    g_autoptr(Arena) arena = arena_new();
    const char *path = path_join(arena, home, HOME_KNOWN_BROKERS);
    TextList saved = load_addresses(path, credentials->broker_key, arena), now = credentials->brokers;
    /* The order does not count, so a failover writes nothing. */
    if (saved.len == now.len && text_list_union(saved, now, arena).len == saved.len)
        return;
    if (now.len)
        json_file_save(&KNOWN_BROKERS_TYPE, path, &(KnownBrokers){credentials->broker_key, now}, NULL);
    else
        unlink(path);
}
