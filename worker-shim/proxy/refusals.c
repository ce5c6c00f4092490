#include "worker-shim/proxy/refusals.h"

#include "base/text_list.h"
#include "schemas/network.h"
#include "schemas/types.h"

#define CONNECT_FAILURE "refused|(not|n't|failed to|unable to) (connect|reach)"
/*
 * Matches the port in `127.0.0.1:5432`, `localhost port 5432`, `host='localhost', port=5432` and `"localhost"
 * (::1), port 5432`.
 */
#define LOCAL_PORT "(?:localhost|127\\.0\\.0\\.1|::1)\\W{1,4}(?:port\\W)?(\\d{2,5})(?![\\d.]\\d)"

bool refusals_add(TextList *refused, const char *grant, Arena *arena)
{
    if (refused->len >= LIMIT_REFUSED_HOSTS || text_list_has(*refused, grant))
        return false;
    *LIST_PUSH(arena, refused) = arena_text(arena, grant);
    return true;
}

static bool has_listener(int port)
{
    /* In these tables, a listening socket has no remote address and the state 0A. */
    g_autofree char *row = g_strdup_printf(":%04X 0+:0000 0A ", port);
    for (const char *const *path = (const char *[]){"/proc/net/tcp", "/proc/net/tcp6", NULL}; *path; path++) {
        g_autofree char *table = NULL;
        if (g_file_get_contents(*path, &table, NULL, NULL) &&
            g_regex_match_simple(row, table, G_REGEX_RAW, 0))
            return true;
    }
    return false;
}

TextList refusals_of_loopback(const char *output, Arena *arena)
{
    TextList mentioned = {0}, refused = {0};
    if (!g_regex_match_simple(CONNECT_FAILURE, output, G_REGEX_RAW | G_REGEX_CASELESS, 0))
        return refused;
    TextList ports = text_list_matches(arena, LOCAL_PORT, 0, output);
    LIST_EACH (port, ports) {
        const char *grant = arena_printf(arena, LOCALHOST ":%s", *port);
        HostPort place;
        if (refusals_add(&mentioned, grant, arena) && host_port_parse(grant, false, &place, arena) &&
            has_listener(place.port))
            *LIST_PUSH(arena, &refused) = grant;
    }
    return refused;
}

const char *refusals_describe(TextList refused, Arena *arena)
{
    return arena_printf(arena,
                        "The sandbox refused %s. The user can allow that with `lead allow %s`, or from the "
                        "start with --sandbox-network %s.",
                        text_list_join(arena, refused), network_grants_join(refused, arena),
                        network_grants_join(refused, arena));
}
