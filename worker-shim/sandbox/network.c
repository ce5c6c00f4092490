#include "worker-shim/sandbox/network.h"

#include "schemas/network.h"
#include "worker-shim/proxy/handshake.h"

bool network_is_closed(const Confinement *confinement)
{
    return confinement->sandbox != SANDBOX_NONE && !text_list_has(confinement->network, NETWORK_OPEN);
}

char **network_unset_proxy(char **environment)
{
    for (const char *const *name = PROXY_VARIABLES; *name; name++) {
        g_autofree char *upper = g_ascii_strup(*name, -1);
        environment = g_environ_unsetenv(g_environ_unsetenv(environment, *name), upper);
    }
    return environment;
}

bool network_issue_ticket(const Confinement *confinement, Program *program, GError **error)
{
    if (!confinement->proxy)
        return true;
    g_autofree char *ticket = handshake_new_ticket(confinement->proxy, error);
    if (ticket)
        program_set_variable(program, TICKET_VARIABLE, ticket);
    return ticket != NULL;
}

PairList network_ca_variables(char **environment, Arena *arena)
{
    PairList found = {0};
    for (const char *const *name = CERTIFICATE_VARIABLES; *name; name++) {
        const char *path = g_environ_getenv(environment, *name);
        if (path && g_path_is_absolute(path) && g_file_test(path, G_FILE_TEST_EXISTS))
            *LIST_PUSH(arena, &found) = (Pair){*name, arena_text(arena, path)};
    }
    return found;
}
