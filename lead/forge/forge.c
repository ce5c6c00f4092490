/* Finds out which forge hosts a remote, and therefore whether the user's token may be sent there. */
#include "lead/forge/forge.h"

#include <string.h>

#include "base/error.h"
#include "base/program.h"
#include "base/text.h"
#include "git/git.h"

enum {
    MAX_ERROR_OUTPUT_BYTES = 1000,
    HTTP_PORT = 80,
    HTTPS_PORT = 443,
};

static const struct {
    const char *address, *token;
} ACCOUNT_VARIABLES[] = {{"FORGEJO_URL", "FORGEJO_TOKEN"}, {"GITEA_URL", "GITEA_TOKEN"}};

const char *forge_run(const Forge *forge, const char *const *argv, const char *const *variables,
                      const char *input, GError **error)
{
    g_auto(GStrv) environment =
        g_environ_setenv(git_environment_clean(g_get_environ()), "GIT_TERMINAL_PROMPT", "0", TRUE);
    for (size_t i = 0; i < G_N_ELEMENTS(ACCOUNT_VARIABLES); i++)
        environment = g_environ_unsetenv(environment, ACCOUNT_VARIABLES[i].token);
    for (; variables && *variables; variables += 2)
        environment = g_environ_setenv(environment, variables[0], variables[1], TRUE);
    g_autofree char *output = NULL;
    int status;
    Program program = {.argv = argv, .environment = environment, .directory = forge->root, .input = input};
    if (!program_run(&program, &output, &status, error))
        return NULL;
    const char *text = arena_take(forge->arena, g_utf8_make_valid(g_strchomp(output), -1));
    if (!status)
        return text;
    g_autofree char *exit_text = exit_describe(status);
    error_set(error, ERROR_FAILED, "%s %s: %s", argv[0], exit_text, text_tail(text, MAX_ERROR_OUTPUT_BYTES));
    return NULL;
}

/* Returns NULL for a remote that is a path. */
static GUri *parse_remote(const char *url)
{
    size_t size = strcspn(url, ":/");
    if (strstr(url, "://") || url[size] != ':')
        return g_uri_parse(url, G_URI_FLAGS_ENCODED | G_URI_FLAGS_PARSE_RELAXED, NULL);
    g_autofree char *full = g_strdup_printf("ssh://%.*s/%s", (int)size, url, url + size + 1);
    return g_uri_parse(full, G_URI_FLAGS_ENCODED, NULL);
}

static bool is_http(GUri *uri)
{
    return g_str_equal(g_uri_get_scheme(uri), "https") || g_str_equal(g_uri_get_scheme(uri), "http");
}

/* The address has no user, password, default port or trailing slash. */
static const char *normalize_address(GUri *uri, const char *path, Arena *arena)
{
    const char *scheme = g_uri_get_scheme(uri);
    int port = g_uri_get_port(uri), default_port = g_str_equal(scheme, "http") ? HTTP_PORT : HTTPS_PORT;
    g_autofree char *host = g_ascii_strdown(g_uri_get_host(uri), -1);
    char *address = arena_take(arena, g_uri_join(G_URI_FLAGS_ENCODED, scheme, NULL, host,
                                                 port == default_port ? -1 : port, path, NULL, NULL));
    while (g_str_has_suffix(address, "/"))
        address[strlen(address) - 1] = '\0';
    return address;
}

static void read_remote(Forge *forge, GUri *uri)
{
    Arena *arena = forge->arena;
    g_autoptr(GRegex) parts = g_regex_new("^(.*?)/+([^/]+/[^/]+?)(?:\\.git)?/*$", G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    if (text_is_empty(g_uri_get_host(uri)) || !g_regex_match(parts, g_uri_get_path(uri), 0, &match))
        return;
    forge->host = arena_take(arena, g_ascii_strdown(g_uri_get_host(uri), -1));
    forge->project = arena_take(arena, g_match_info_fetch(match, 2));
    forge->is_http = is_http(uri);
    if (forge->is_http)
        forge->address = normalize_address(uri, arena_take(arena, g_match_info_fetch(match, 1)), arena);
    if (g_str_equal(forge->host, "github.com") || !g_strcmp0(forge->host, g_getenv("GH_HOST"))) {
        forge->kind = FORGE_GITHUB;
        forge->address = arena_printf(arena, "https://%s", forge->host);
    }
}

static bool use_account_if_matching(Forge *forge, const char *address_variable, const char *token_variable,
                                    GError **error)
{
    const char *configured_url = g_getenv(address_variable), *token = g_getenv(token_variable);
    if (text_is_empty(configured_url))
        return true;
    g_autoptr(GUri) uri = g_uri_parse(configured_url, G_URI_FLAGS_ENCODED, NULL);
    if (!uri || !is_http(uri) || text_is_empty(g_uri_get_host(uri)))
        return fail(error, ERROR_INVALID, "%s is not an address such as https://git.example.com",
                    address_variable);
    const char *address = normalize_address(uri, g_uri_get_path(uri), forge->arena);
    if (forge->is_http ? !g_str_equal(address, forge->address)
                       : g_ascii_strcasecmp(g_uri_get_host(uri), forge->host) != 0)
        return true;
    forge->kind = FORGE_GITEA;
    forge->address = address;
    token = token ? g_strstrip(arena_text(forge->arena, token)) : "";
    forge->token = *token ? token : NULL;
    return !strpbrk(token, "\r\n") || fail(error, ERROR_INVALID, "%s has several lines", token_variable);
}

bool forge_from_url(const char *root, const char *remote, const char *url, Forge *forge, Arena *arena,
                    GError **error)
{
    *forge = (Forge){.root = root, .remote = remote, .url = url, .arena = arena};
    g_autoptr(GUri) uri = parse_remote(url);
    if (uri)
        read_remote(forge, uri);
    for (size_t i = 0; i < G_N_ELEMENTS(ACCOUNT_VARIABLES); i++)
        if (forge->host && !forge->token && forge->kind != FORGE_GITHUB &&
            !use_account_if_matching(forge, ACCOUNT_VARIABLES[i].address, ACCOUNT_VARIABLES[i].token, error))
            return false;
    return true;
}

bool forge_find(const char *root, const char *remote, Forge *forge, Arena *arena, GError **error)
{
    *forge = (Forge){.root = root, .arena = arena};
    const char *url = forge_run(
        forge, (const char *[]){"git", "remote", "get-url", "--push", "--", remote, NULL}, NULL, NULL, NULL);
    if (!url)
        return fail(error, ERROR_NOT_FOUND, "%s has no remote '%s'; add it, or name another with --remote",
                    root, remote);
    return forge_from_url(root, remote, url, forge, arena, error);
}

const char *forge_files_url(const Forge *forge, const char *branch)
{
    if (!forge->kind || !branch)
        return NULL;
    g_autofree char *escaped = g_uri_escape_string(branch, "/", FALSE);
    return arena_printf(forge->arena, "%s/%s/%s/%s/", forge->address, forge->project,
                        forge->kind == FORGE_GITHUB ? "blob" : "src/branch", escaped);
}
