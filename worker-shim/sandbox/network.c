#include "worker-shim/sandbox/network.h"

#include "schemas/network.h"
#include "worker-shim/proxy/handshake.h"

static const char *const PROXY_VARIABLES[] = {"http_proxy",
                                              "https_proxy",
                                              "all_proxy",
                                              "ftp_proxy",
                                              "no_proxy",
                                              "npm_config_proxy",
                                              "npm_config_https_proxy",
                                              "pip_proxy"};
static const char *const AUTHORITY_VARIABLES[] = {
    "SSL_CERT_FILE",
    "SSL_CERT_DIR",
    "NODE_EXTRA_CA_CERTS",
    "REQUESTS_CA_BUNDLE",
    "CURL_CA_BUNDLE",
    "GIT_SSL_CAINFO",
    "PIP_CERT",
    "CARGO_HTTP_CAINFO",
    "AWS_CA_BUNDLE",
    "CODEX_CA_CERTIFICATE",
    "npm_config_cafile",
    "NPM_CONFIG_CAFILE",
};

bool network_is_closed(const Confinement *confinement)
{
    return confinement->sandbox != SANDBOX_NONE && !text_list_has(confinement->network, NETWORK_OPEN);
}

char **network_forget_proxy(char **environment)
{
    for (size_t i = 0; i < G_N_ELEMENTS(PROXY_VARIABLES); i++) {
        g_autofree char *upper = g_ascii_strup(PROXY_VARIABLES[i], -1);
        environment = g_environ_unsetenv(g_environ_unsetenv(environment, PROXY_VARIABLES[i]), upper);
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

PairList network_authorities(char **environment, Arena *arena)
{
    PairList found = {0};
    for (size_t i = 0; i < G_N_ELEMENTS(AUTHORITY_VARIABLES); i++) {
        const char *path = g_environ_getenv(environment, AUTHORITY_VARIABLES[i]);
        if (path && g_path_is_absolute(path) && g_file_test(path, G_FILE_TEST_EXISTS))
            *LIST_PUSH(arena, &found) = (Pair){AUTHORITY_VARIABLES[i], arena_text(arena, path)};
    }
    return found;
}
