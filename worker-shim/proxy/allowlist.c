#include "worker-shim/proxy/allowlist.h"

#include "base/text.h"
#include "worker-shim/proxy/address.h"

static void add_parsed_hosts(HostPortList *list, TextList texts, Arena *arena)
{
    HostPort parsed;
    LIST_EACH (text, texts)
        if (host_port_parse(*text, true, &parsed, arena))
            *LIST_PUSH(arena, list) = parsed;
}

/* Prefers the lower-case variable to the upper-case one, as curl does. */
static const char *get_proxy_variable(char **environment, const char *name, Arena *arena)
{
    g_autofree char *upper = g_ascii_strup(name, -1);
    const char *value = g_environ_getenv(environment, name);
    value = text_is_empty(value) ? g_environ_getenv(environment, upper) : value;
    return text_is_empty(value) ? NULL : arena_text(arena, value);
}

bool allowlist_build(const MemberSpec *member, const Confinement *confinement, char **environment,
                     Allowlist *allowlist, Arena *arena, GError **error)
{
    *allowlist = (Allowlist){.http_proxy = get_proxy_variable(environment, "http_proxy", arena),
                             .https_proxy = get_proxy_variable(environment, "https_proxy", arena),
                             .no_proxy = get_proxy_variable(environment, "no_proxy", arena)};
    const char *all_proxy = get_proxy_variable(environment, "all_proxy", arena);
    allowlist->http_proxy = allowlist->http_proxy ? allowlist->http_proxy : all_proxy;
    allowlist->https_proxy = allowlist->https_proxy ? allowlist->https_proxy : all_proxy;
    add_parsed_hosts(&allowlist->named, confinement->network, arena);
    HostGroupList groups;
    if (!default_hosts(member, confinement, environment, &groups, arena, error))
        return false;
    LIST_EACH (group, groups) {
        add_parsed_hosts(&allowlist->named, group->configured, arena);
        add_parsed_hosts(&allowlist->built_in, group->built_in, arena);
        add_parsed_hosts(&allowlist->unneeded, group->unneeded, arena);
    }
    return true;
}

static Permit best_permit(HostPortList grants, HostPort place, Permit if_exact)
{
    Permit best = PERMIT_NONE;
    LIST_EACH (grant, grants)
        if (host_port_covers(*grant, place))
            best = MAX(best, strchr(grant->host, '*') ? PERMIT_WILDCARD : if_exact);
    return best;
}

Permit allowlist_permit(const Allowlist *allowlist, HostPort place)
{
    bool is_web = place.port == HTTP_PORT || place.port == HTTPS_PORT;
    Permit named = best_permit(allowlist->named, place, PERMIT_NAMED);
    Permit built_in = is_web ? best_permit(allowlist->built_in, place, PERMIT_BUILT_IN) : PERMIT_NONE;
    if (named || built_in)
        return MAX(named, built_in);
    return best_permit(allowlist->unneeded, place, PERMIT_UNNEEDED) ? PERMIT_UNNEEDED : PERMIT_NONE;
}

/* An entry of NO_PROXY is `*`, a range of addresses, or a host name that also covers its subdomains. */
static bool bypasses_proxy(const char *entry, HostPort place, Arena *arena)
{
    Address address, listed;
    HostPort exempt;
    if (address_parse(place.host, &address) &&
        (address_is_within(&address, entry) ||
         (address_parse(entry, &listed) && memcmp(&address, &listed, sizeof address) == 0)))
        return true;
    if (!host_port_parse(entry + (*entry == '.'), true, &exempt, arena))
        return false;
    return host_port_covers(exempt, place) ||
           host_port_covers((HostPort){arena_printf(arena, "*.%s", exempt.host), exempt.port}, place);
}

bool allowlist_upstream(const Allowlist *allowlist, HostPort place, bool is_tunnel, Upstream *upstream,
                        Arena *arena)
{
    /* Some tools ask for a tunnel even for plain HTTP. */
    bool is_plain = !is_tunnel || (place.port == HTTP_PORT && allowlist->http_proxy);
    const char *proxy_url = is_plain ? allowlist->http_proxy : allowlist->https_proxy;
    *upstream = (Upstream){.fields = ""};
    if (!proxy_url || g_str_equal(place.host, LOCALHOST))
        return true;
    g_auto(GStrv) entries = g_strsplit_set(allowlist->no_proxy ? allowlist->no_proxy : "", ", ", -1);
    for (char **entry = entries; *entry; entry++)
        if (bypasses_proxy(*entry, place, arena))
            return true;

    const char *scheme_end = strstr(proxy_url, "://"),
               *start = scheme_end ? scheme_end + strlen("://") : proxy_url;
    const char *at = strrchr(start, '@'), *host = at ? at + 1 : start;
    if ((scheme_end && g_ascii_strncasecmp(proxy_url, "http://", strlen("http://")) != 0) ||
        !host_port_parse(arena_copy(arena, host, strcspn(host, "/")), false, &upstream->place, arena))
        return false;
    upstream->place.port = upstream->place.port ? upstream->place.port : HTTP_PORT;
    if (!at)
        return true;
    g_autofree char *unescaped = g_uri_unescape_segment(start, at, NULL);
    const char *login = unescaped ? unescaped : arena_copy(arena, start, (size_t)(at - start));
    login = strchr(login, ':') ? login : arena_printf(arena, "%s:", login);
    g_autofree char *encoded = g_base64_encode((const guchar *)login, strlen(login));
    upstream->fields = arena_printf(arena, "Proxy-Authorization: Basic %s\r\n", encoded);
    return true;
}
