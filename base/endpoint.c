#include "base/endpoint.h"

#include "base/error.h"

#define ENDPOINT_PATTERN                                                                                     \
    "^(?:tcp://)?(\\*|[a-z0-9_][a-z0-9_.-]*|\\[[0-9a-f:.]+(?:%[a-z0-9_.-]+)?\\]):(\\*|[0-9]{1,5})/?$"

char *endpoint_parse(const char *text, bool to_listen, GError **error)
{
    g_autoptr(GRegex) regex =
        g_regex_new(ENDPOINT_PATTERN, G_REGEX_CASELESS | G_REGEX_DOLLAR_ENDONLY, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    if (!g_regex_match(regex, text, 0, &match)) {
        error_set(error, ERROR_INVALID, "'%.200s' is not an address such as tcp://192.0.2.1:7411", text);
        return NULL;
    }
    g_autofree char *host = g_match_info_fetch(match, 1), *port_text = g_match_info_fetch(match, 2);
    guint64 port = g_ascii_strtoull(port_text, NULL, 10);
    bool is_wildcard = g_strv_contains((const char *[]){"*", "0.0.0.0", "[::]", NULL}, host);
    if (port > G_MAXUINT16 || (!to_listen && (!port || is_wildcard))) {
        error_set(error, ERROR_INVALID, "'%.200s' needs a real address, and a port from 1 to 65535", text);
        return NULL;
    }
    if (to_listen && g_ascii_strcasecmp(host, "localhost") == 0)
        return g_strdup_printf("tcp://127.0.0.1:%u", (unsigned)port);
    return g_strdup_printf("tcp://%s:%u", host, (unsigned)port);
}

bool endpoint_has_name(const char *endpoint)
{
    return !g_regex_match_simple("^tcp://(?:\\[|[0-9.]+:)", endpoint, 0, 0);
}
