#include "lead/web/server.h"

#include <microhttpd.h>
#include <signal.h>
#include <string.h>

#include "base/files.h"
#include "base/paths.h"
#include "base/program.h"
#include "base/signals.h"
#include "base/text.h"
#include "client/builtin.h"
#include "client/user_input.h"
#include "lead/render/screen.h"
#include "lead/web/api.h"
#include "lead/web/guard.h"

typedef struct {
    Address address;
    Guard guard;
    Events *events;
    Api *api;
} Server;

/* A path that names no static file gets index.html, whose script chooses the screen from the path. */
static void serve_file(Exchange *exchange)
{
    static const struct {
        const char *pattern, *type;
    } FILES[] = {
        {"^/web/(screens/)?[a-z_]+\\.js$", "text/javascript; charset=utf-8"},
        {"^/(web|report)/[a-z_]+\\.css$", "text/css; charset=utf-8"},
        {"^/web/[a-z_]+\\.svg$", "image/svg+xml"},
    };
    const char *name = "web/index.html", *type = "text/html; charset=utf-8";
    for (size_t i = 0; i < G_N_ELEMENTS(FILES); i++) {
        if (g_regex_match_simple(FILES[i].pattern, exchange->path, G_REGEX_RAW, 0)) {
            name = exchange->path + 1;
            type = FILES[i].type;
        }
    }
    g_autoptr(Arena) arena = arena_new();
    const char *text = builtin_text(name, arena, NULL);
    if (text)
        exchange_answer(exchange, MHD_HTTP_OK, type, text, NULL);
    else
        exchange_answer(exchange, MHD_HTTP_NOT_FOUND, "text/plain", "There is no such file.\n", NULL);
}

static void on_headers(void *server, Exchange *exchange)
{
    guard_screen(&((Server *)server)->guard, exchange);
}

static void on_request(void *data, Exchange *exchange)
{
    Server *server = data;
    if (g_str_equal(exchange->path, "/api/events"))
        events_serve(server->events, exchange);
    else if (g_str_has_prefix(exchange->path, "/api/"))
        api_serve(server->api, exchange, exchange->path + strlen("/api/"));
    else
        serve_file(exchange);
}

/*
 * Every user can read a command line, and the URL contains the token. The browser therefore gets a private
 * file that redirects to the URL.
 */
static bool open_browser(const Lead *lead, const char *url, GError **error)
{
    const char *browser = g_getenv("BROWSER");
    if (text_is_empty(browser) && text_is_empty(g_getenv("DISPLAY")) &&
        text_is_empty(g_getenv("WAYLAND_DISPLAY")))
        return true;
    const char *path = arena_printf(lead->arena, "%s/" HOME_WEB_PAGE, lead->home);
    g_autofree char *page =
        g_markup_printf_escaped("<!DOCTYPE html><meta http-equiv=\"refresh\" content=\"0;url=%s\">\n", url);
    const char *argv[] = {!text_is_empty(browser) && program_is_installed(browser) ? browser : "xdg-open",
                          path, NULL};
    return file_save(path, page, error) && program_start(&(Program){.argv = argv}, -1, -1, error) > 0;
}

static void note_tunnel(const Address *address)
{
    g_autofree char *machine = machine_name();
    g_autofree char *far_end =
        address->path
            ? g_shell_quote(address->path)
            : g_strdup_printf(strchr(address->host, ':') ? "[%s]:%d" : "%s:%d", address->host, address->port);
    screen_note("to open the address on another machine, first run there: ssh -N -L %d:%s %s@%s",
                address->path ? FIXED_PORT : address->port, far_end, g_get_user_name(), machine);
}

static void announce_url(const Lead *lead, const WebSettings *settings, const Server *server)
{
    g_autofree char *team = g_uri_escape_string(settings->team ? settings->team : "", NULL, FALSE);
    const char *url = arena_printf(lead->arena, "%s/%s%s?token=%s", server->address.origin,
                                   *team ? "teams/" : "", team, server->guard.token);
    Screen screen = screen_open(stdout, settings->json);
    if (settings->json)
        screen_line(&screen, json_pack("{s:s,s:i}", "url", url, "port", server->address.port));
    screen_say(&screen, "%s", url);
    screen_flush(&screen, NULL);
    if (settings->json)
        return;
    screen_note("whoever has this address can %s; Ctrl-C ends the console, and the teams go on",
                settings->read_only ? "read all that you can" : "do all that you can");
    /* The address of a Unix socket leads to the console only at the other end of a tunnel. */
    bool needs_tunnel = server->address.path && !settings->behind;
    bool is_plain_loopback = !settings->behind && !settings->cert;
    if (needs_tunnel || (is_plain_loopback && g_getenv("SSH_CONNECTION")))
        note_tunnel(&server->address);
    g_autoptr(GError) error = NULL;
    if (!settings->no_open && !needs_tunnel && !open_browser(lead, url, &error))
        screen_note("open the address yourself: %s", error->message);
}

static bool read_pem(const char *path, const char **text, Arena *arena, GError **error)
{
    Bytes content;
    if (path && !user_file_read(path, LIMIT_FILE_BYTES, &content, arena, error))
        return false;
    *text = path ? arena_copy(arena, content.data, content.size) : NULL;
    return true;
}

static void on_signal(void *loop)
{
    g_main_loop_quit(loop);
}

bool web_serve(Lead *lead, const WebSettings *settings, GError **error)
{
    Server server;
    HttpOptions options = {.screen = on_headers, .serve = on_request, .data = &server};
    if (!read_pem(settings->cert, &options.cert, lead->arena, error) ||
        !read_pem(settings->key, &options.key, lead->arena, error) ||
        !address_open(settings, &server.address, lead->arena, error) || !lead_client(lead, error) ||
        !guard_open(lead, settings, &server.address, &server.guard, error))
        return false;
    options.socket = server.address.socket;
    Http *http = http_new(&options, error);
    if (!http)
        return false;
    server.events = events_new(lead, settings->read_only);
    server.api = api_new(lead, server.events, settings->read_only);

    g_autoptr(GMainLoop) loop = g_main_loop_new(NULL, FALSE);
    guint watches[] = {signal_watch(SIGINT, on_signal, loop), signal_watch(SIGTERM, on_signal, loop)};
    announce_url(lead, settings, &server);
    g_main_loop_run(loop);

    for (size_t i = 0; i < G_N_ELEMENTS(watches); i++)
        g_source_remove(watches[i]);
    http_free(http);
    api_free(server.api);
    events_free(server.events);
    return true;
}
