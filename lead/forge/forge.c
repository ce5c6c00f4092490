/* Finds out which forge hosts a remote, and therefore whether the user's token may be sent there. */
#include "lead/forge/forge.h"

#include <string.h>

#include "base/error.h"
#include "base/paths.h"
#include "base/program.h"
#include "base/text.h"
#include "git/git.h"

enum {
    MAX_ERROR_OUTPUT_BYTES = 1000,
    HTTP_PORT = 80,
    HTTPS_PORT = 443,
};

/* A token is sent only to the address that its row gives. */
typedef struct {
    ForgeKind kind;
    const char *address_variable; /* NULL for a forge whose address is fixed */
    const char *host_pattern;     /* the hosts of a forge whose address is fixed */
    const char *token_variable;
} Account;

#define GITHUB_CLOUD "^(github\\.com|[^.]+\\.ghe\\.com)$"

static const Account ACCOUNTS[] = {
    {FORGE_GITHUB, NULL, GITHUB_CLOUD, "GH_TOKEN"},
    {FORGE_GITHUB, NULL, GITHUB_CLOUD, "GITHUB_TOKEN"},
    {FORGE_GITHUB, "GH_HOST", NULL, "GH_ENTERPRISE_TOKEN"},
    {FORGE_GITHUB, "GH_HOST", NULL, "GITHUB_ENTERPRISE_TOKEN"},
    {FORGE_GITEA, "FORGEJO_URL", NULL, "FORGEJO_TOKEN"},
    {FORGE_GITEA, "GITEA_URL", NULL, "GITEA_TOKEN"},
};

const char *forge_run(const Forge *forge, const char *const *argv, const char *const *variables,
                      const char *input, GError **error)
{
    g_auto(GStrv) environment =
        g_environ_setenv(git_environment_clean(g_get_environ()), "GIT_TERMINAL_PROMPT", "0", TRUE);
    for (size_t i = 0; i < G_N_ELEMENTS(ACCOUNTS); i++)
        environment = g_environ_unsetenv(environment, ACCOUNTS[i].token_variable);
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

static const char *basic_authorization(const char *user, const char *password, Arena *arena)
{
    g_autofree char *login = g_strconcat(user, ":", password, NULL),
                    *encoded = g_base64_encode((const guchar *)login, strlen(login));
    return arena_printf(arena, "Basic %s", encoded);
}

/* Git sends the header only to the forge's address, and follows no redirect while it has the header. */
const char *forge_git(const Forge *forge, const char *const *argv, GError **error)
{
    Arena *arena = forge->arena;
    if (!forge->token || !forge->is_http)
        return forge_run(forge, argv, NULL, NULL, error);
    const char *key = arena_printf(arena, "http.%s/.extraHeader", forge->address);
    const char *header =
        arena_printf(arena, "Authorization: %s", basic_authorization("x-access-token", forge->token, arena));
    return forge_run(forge, argv,
                     GIT_WORDS("GIT_CONFIG_COUNT", "2", "GIT_CONFIG_KEY_0", key, "GIT_CONFIG_VALUE_0", header,
                               "GIT_CONFIG_KEY_1", "http.followRedirects", "GIT_CONFIG_VALUE_1", "false"),
                     NULL, error);
}

/* Returns the rest of the first line of a program's output that begins with `start`, or NULL. */
static const char *output_field(const char *output, const char *start, Arena *arena)
{
    TextList lines = git_lines(output ? output : "", arena);
    LIST_EACH (line, lines)
        if (g_str_has_prefix(*line, start))
            return *line + strlen(start);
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
}

/* Sets `address` to the account's address if the remote is there, and otherwise to NULL. */
static bool match_account(const Forge *forge, const Account *account, const char **address, GError **error)
{
    *address = NULL;
    if (account->host_pattern) {
        if (g_regex_match_simple(account->host_pattern, forge->host, 0, 0))
            *address = arena_printf(forge->arena, "https://%s", forge->host);
        return true;
    }
    const char *url = g_getenv(account->address_variable);
    if (text_is_empty(url))
        return true;
    if (account->kind == FORGE_GITHUB && !strstr(url, "://"))
        url = arena_printf(forge->arena, "https://%s", url);
    g_autoptr(GUri) uri = g_uri_parse(url, G_URI_FLAGS_ENCODED, NULL);
    if (!uri || !is_http(uri) || text_is_empty(g_uri_get_host(uri)))
        return fail(error, ERROR_INVALID, "%s is not an address such as https://git.example.com",
                    account->address_variable);
    const char *configured = normalize_address(uri, g_uri_get_path(uri), forge->arena);
    if (forge->is_http ? g_str_equal(configured, forge->address)
                       : !g_ascii_strcasecmp(g_uri_get_host(uri), forge->host))
        *address = configured;
    return true;
}

static bool choose_account(Forge *forge, GError **error)
{
    for (const Account *account = ACCOUNTS; account < ACCOUNTS + G_N_ELEMENTS(ACCOUNTS); account++) {
        const char *address, *token = g_getenv(account->token_variable);
        if (forge->token || (forge->kind && forge->kind != account->kind))
            break;
        if (!match_account(forge, account, &address, error))
            return false;
        if (!address)
            continue;
        forge->kind = account->kind;
        forge->address = address;
        token = token ? g_strstrip(arena_text(forge->arena, token)) : "";
        if (strpbrk(token, "\r\n"))
            return fail(error, ERROR_INVALID, "%s has several lines", account->token_variable);
        forge->token = *token ? token : NULL;
    }
    return true;
}

/* The host of an SSH remote may be an alias in the user's SSH settings. `ssh -G` makes no connection. */
static void resolve_ssh_alias(Forge *forge)
{
    const char *settings = forge_run(forge, GIT_WORDS("ssh", "-G", "--", forge->host), NULL, NULL, NULL);
    const char *host = output_field(settings, "hostname ", forge->arena);
    /* GitHub offers SSH on port 443 under this name. */
    if (host)
        forge->host = g_str_equal(host, "ssh.github.com") ? "github.com" : host;
}

bool forge_from_url(const char *root, const char *remote, const char *url, Forge *forge, Arena *arena,
                    GError **error)
{
    *forge = (Forge){.root = root, .remote = remote, .url = url, .arena = arena};
    g_autoptr(GUri) uri = parse_remote(url);
    if (uri)
        read_remote(forge, uri);
    if (!forge->host)
        return true;
    if (!choose_account(forge, error))
        return false;
    if (forge->kind || forge->is_http)
        return true;
    resolve_ssh_alias(forge);
    return choose_account(forge, error);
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

/* An unknown forge is a GitHub server if gh is logged in to it. */
static void log_in_with_gh(Forge *forge)
{
    const char *token =
        forge_run(forge, GIT_WORDS("gh", "auth", "token", "--hostname", forge->host), NULL, NULL, NULL);
    if (text_is_empty(token) || strpbrk(token, " \r\n"))
        return;
    forge->authorization = arena_printf(forge->arena, "token %s", token);
    if (!forge->kind)
        forge->address = arena_printf(forge->arena, "https://%s", forge->host);
    forge->kind = FORGE_GITHUB;
}

/* GitHub is not tried, because its API takes no password. */
static void log_in_as_git_would(Forge *forge)
{
    Arena *arena = forge->arena;
    const char *answer = forge_run(forge, GIT_WORDS("git", "credential", "fill"), NULL,
                                   arena_printf(arena, "url=%s\n\n", forge->url), NULL);
    const char *user = output_field(answer, "username=", arena),
               *password = output_field(answer, "password=", arena);
    if (!user || !password)
        return;
    forge->authorization = basic_authorization(user, password, arena);
    forge->kind = FORGE_GITEA;
}

bool forge_log_in(Forge *forge, const Lead *lead, GError **error)
{
    forge->lead = lead;
    if (!forge->host)
        return fail(error, ERROR_INVALID,
                    "the remote %s is a local path, so no forge hosts it; name another with --remote",
                    forge->remote);
    if (forge->token)
        forge->authorization = arena_printf(forge->arena, "token %s", forge->token);
    if (!forge->authorization && forge->kind != FORGE_GITEA)
        log_in_with_gh(forge);
    if (!forge->authorization && forge->kind != FORGE_GITHUB && forge->is_http)
        log_in_as_git_would(forge);
    if (!forge->authorization)
        return fail(error, ERROR_FORBIDDEN,
                    "there is no login for %s; for Forgejo or Gitea set FORGEJO_URL=%s and FORGEJO_TOKEN (or "
                    "GITEA_URL and GITEA_TOKEN), and for GitHub run `gh auth login` or set GH_TOKEN",
                    forge->host,
                    forge->address ? forge->address : arena_printf(forge->arena, "https://%s", forge->host));
    return program_is_installed("curl") ||
           fail(error, ERROR_NOT_FOUND, "squadbus needs curl to reach %s; install it", forge->host);
}

const char *forge_api_url(const Forge *forge)
{
    if (forge->kind == FORGE_GITHUB && g_regex_match_simple(GITHUB_CLOUD, forge->host, 0, 0))
        return arena_printf(forge->arena, "https://api.%s", forge->host);
    return arena_printf(forge->arena, "%s/api/%s", forge->address, forge->kind == FORGE_GITHUB ? "v3" : "v1");
}

const char *forge_files_url(const Forge *forge, const char *branch)
{
    if (!forge->kind || !branch)
        return NULL;
    g_autofree char *escaped = g_uri_escape_string(branch, "/", FALSE);
    return arena_printf(forge->arena, "%s/%s/%s/%s/", forge->address, forge->project,
                        forge->kind == FORGE_GITHUB ? "blob" : "src/branch", escaped);
}
