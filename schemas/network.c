#include "schemas/network.h"

#include <arpa/inet.h>
#include <string.h>

#include "base/error.h"

const char *const PROXY_VARIABLES[] = {
    "http_proxy",
    "https_proxy",
    "all_proxy",
    "ftp_proxy",
    "no_proxy",
    "npm_config_proxy",
    "npm_config_https_proxy",
    "pip_proxy",
    NULL,
};
const char *const CERTIFICATE_VARIABLES[] = {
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
    NULL,
};

#define LABEL_CHARS "abcdefghijklmnopqrstuvwxyz0123456789-_*"

enum {
    MAX_HOST_CHARS = 253,
    DECIMAL = 10,
};

static bool is_host_name(const char *host)
{
    for (const char *label = host;; label++) {
        size_t size = strspn(label, LABEL_CHARS);
        if (!size || *label == '-')
            return false;
        label += size;
        if (*label != '.')
            return !*label && label - host <= MAX_HOST_CHARS;
    }
}

/*
 * Returns NULL unless the host is an IPv6 address. An address has many spellings, and grants are compared as
 * text.
 */
static const char *canonical_ipv6(const char *host, Arena *arena)
{
    struct in6_addr address;
    if (inet_pton(AF_INET6, host, &address) != 1)
        return NULL;
    return inet_ntop(AF_INET6, &address, arena_alloc(arena, INET6_ADDRSTRLEN), INET6_ADDRSTRLEN);
}

bool host_port_parse(const char *text, bool is_pattern, HostPort *parsed, Arena *arena)
{
    bool in_brackets = *text == '[';
    size_t size = strcspn(text + in_brackets, in_brackets ? "]" : ":");
    char *host = arena_take(arena, g_ascii_strdown(text + in_brackets, (gssize)size));
    const char *rest = text + in_brackets + size;
    if (in_brackets && *rest++ != ']')
        return false;
    guint64 port = 0;
    if (*rest &&
        (*rest != ':' || !g_ascii_string_to_unsigned(rest + 1, DECIMAL, 1, G_MAXUINT16, &port, NULL)))
        return false;
    if (!in_brackets && g_str_has_suffix(host, "."))
        host[size - 1] = '\0';
    const char *canonical = in_brackets ? canonical_ipv6(host, arena) : is_host_name(host) ? host : NULL;
    if (!canonical || (!is_pattern && strchr(canonical, '*')))
        return false;
    bool is_local = g_str_equal(canonical, "127.0.0.1") || g_str_equal(canonical, "::1");
    *parsed = (HostPort){is_local ? LOCALHOST : canonical, (int)port};
    return true;
}

const char *host_port_text(HostPort target, Arena *arena)
{
    const char *host = arena_printf(arena, strchr(target.host, ':') ? "[%s]" : "%s", target.host);
    return target.port ? arena_printf(arena, "%s:%d", host, target.port) : host;
}

bool host_port_covers(HostPort grant, HostPort target)
{
    return (!grant.port || grant.port == target.port) && g_pattern_match_simple(grant.host, target.host);
}

bool network_grant_check(const char *grant, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    HostPort parsed;
    if (!host_port_parse(grant, true, &parsed, arena))
        return fail(error, ERROR_INVALID,
                    "'%s' is not a host; give one such as example.org, '*.example.org', example.org:8443 or "
                    "localhost:5432",
                    arena_take(arena, g_utf8_make_valid(grant, (gssize)strnlen(grant, MAX_HOST_CHARS))));
    return parsed.port || !g_str_equal(parsed.host, LOCALHOST) ||
           fail(error, ERROR_INVALID, "'%s' needs a port, as in localhost:5432", grant);
}

bool network_grants_check(TextList grants, GError **error)
{
    LIST_EACH (grant, grants)
        if (!network_grant_check(*grant, error))
            return false;
    return true;
}

const char *network_grants_join(TextList grants, Arena *arena)
{
    const char *word = "";
    LIST_EACH (grant, grants)
        word = arena_printf(arena, "%s%s%s", word, *word ? "," : "", *grant);
    return strpbrk(word, "[*") ? arena_take(arena, g_shell_quote(word)) : word;
}
