#include "lead/web/guard.h"

#include <microhttpd.h>
#include <string.h>

#include "base/error.h"
#include "base/files.h"
#include "base/keypair.h"
#include "base/paths.h"
#include "schemas/codec/json.h"

#define SIGN_IN_ADVICE "open the whole address that `lead web` printed at its latest start, with its token"
#define REFUSAL_PAGE                                                                                         \
    "<!DOCTYPE html><html lang=\"en\"><meta name=\"viewport\" content=\"width=device-width\">"               \
    "<meta name=\"color-scheme\" content=\"light dark\"><title>squadbus</title><h1>squadbus</h1><p>%c%s.\n"

enum {
    TOKEN_CHARS = 32,
    COOKIE_LIFETIME_SECONDS = 30 * 24 * 3600,
};

static const char *derive_secret(const char *secret, const char *purpose, Arena *arena)
{
    g_autofree char *hash =
        g_compute_hmac_for_string(G_CHECKSUM_SHA256, (const guchar *)secret, strlen(secret), purpose, -1);
    return arena_copy(arena, hash, TOKEN_CHARS);
}

bool guard_open(const Lead *lead, const WebSettings *settings, const Address *address, Guard *guard,
                GError **error)
{
    Arena *arena = lead->arena;
    const char *home = lead->home;
    const char *path = arena_printf(arena, "%s/" HOME_WEB_KEY, home);
    KeyPair keys = keypair_generate();
    if (settings->keep_token && !(folder_has(home, HOME_WEB_KEY) ? keypair_load(path, &keys, error)
                                                                 : keypair_save(path, &keys, error)))
        return false;
    /* Whoever was given a read-only address must not gain more when a full console runs. */
    const char *token = derive_secret(keys.secret, settings->read_only ? "read" : "change", arena);
    /* Consoles that run side by side need different cookies, and a restart must replace the old cookie. */
    g_autofree char *machine = machine_name(), *flags = json_print_record(&WEB_SETTINGS_TYPE, settings);
    guint identity = g_str_hash(arena_printf(arena, "%s %s %s %s", machine, home, lead->directory, flags));
    *guard = (Guard){address, token, arena_printf(arena, "squadbus-%08x", identity),
                     derive_secret(token, "cookie", arena), derive_secret(token, "key", arena)};
    return true;
}

/* The comparison takes constant time, so that its duration does not reveal where the texts differ. */
static bool equals_secret(const char *given, const char *secret)
{
    if (!given || strlen(given) != strlen(secret))
        return false;
    unsigned difference = 0;
    for (size_t i = 0; secret[i]; i++)
        difference |= (unsigned)(given[i] ^ secret[i]);
    return !difference;
}

static bool is_from_browser(const Exchange *exchange)
{
    const char *accepted = exchange_header(exchange, "Accept");
    return exchange_header(exchange, "Sec-Fetch-Dest") || (accepted && strstr(accepted, "text/html"));
}

static void refuse(Exchange *exchange, unsigned status, const char *reason)
{
    g_autoptr(GError) error = NULL;
    error_set(&error, ERROR_FORBIDDEN, "%s", reason);
    g_autofree char *page = g_markup_printf_escaped(REFUSAL_PAGE, g_ascii_toupper(*reason), reason + 1);
    if (g_str_has_prefix(exchange->path, "/api/"))
        exchange_fail(exchange, status, error);
    else
        exchange_answer(exchange, status, "text/html; charset=utf-8", page, NULL);
}

/* The redirect takes the token out of the address bar. A browser never sends the part after `#`. */
static void sign_in(const Guard *guard, Exchange *exchange)
{
    bool is_browser = is_from_browser(exchange);
    g_autofree char *cookie = g_strdup_printf(
        "%s=%s; Path=/; Max-Age=%d; HttpOnly; SameSite=%s%s", guard->cookie_name,
        is_browser ? guard->browser_cookie : guard->token, COOKIE_LIFETIME_SECONDS,
        /* A link from another site must still open a screen, which shows nothing by itself. */
        is_browser ? "Lax" : "Strict", g_str_has_prefix(guard->address->origin, "https:") ? "; Secure" : "");
    g_autofree char *path = g_uri_escape_string(exchange->path + strspn(exchange->path, "/"), "/", FALSE);
    g_autofree char *target = g_strconcat("/", path, is_browser ? "#key=" : NULL, guard->browser_key, NULL);
    exchange_answer(exchange, MHD_HTTP_SEE_OTHER, "text/plain", "",
                    (const char *[]){"Set-Cookie", cookie, "Location", target, NULL});
}

static bool is_signed_in(const Guard *guard, const Exchange *exchange)
{
    const char *cookie = exchange_cookie(exchange, guard->cookie_name);
    const char *authorization = exchange_header(exchange, "Authorization");
    g_autofree char *bearer = g_strconcat("Bearer ", guard->token, NULL);
    return equals_secret(authorization, bearer) || equals_secret(cookie, guard->token) ||
           (equals_secret(cookie, guard->browser_cookie) &&
            (!g_str_has_prefix(exchange->path, "/api/") ||
             equals_secret(exchange_header(exchange, "Squadbus-Key"), guard->browser_key)));
}

void guard_screen(const Guard *guard, Exchange *exchange)
{
    const char *host = exchange_header(exchange, "Host"), *origin = exchange_header(exchange, "Origin");
    if (!address_has_host(guard->address, host))
        refuse(exchange, MHD_HTTP_FORBIDDEN,
               "the console does not answer to this host name; give the name to --listen or --behind");
    else if (origin && !address_has_origin(guard->address, host, origin))
        refuse(exchange, MHD_HTTP_FORBIDDEN, "the request comes from another site");
    else if (g_str_equal(exchange->method, "GET") &&
             equals_secret(exchange_parameter(exchange, "token"), guard->token))
        sign_in(guard, exchange);
    else if (!is_signed_in(guard, exchange))
        refuse(exchange, MHD_HTTP_UNAUTHORIZED, SIGN_IN_ADVICE);
}
