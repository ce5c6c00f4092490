/* squadbus-web, which `lead web` executes. It is a program of its own so that `lead` loads no TLS library. */
#include <signal.h>

#include "base/paths.h"
#include "lead/render/screen.h"
#include "lead/web/server.h"

int main(int argc, char **argv)
{
    g_set_prgname("lead");
    signal(SIGPIPE, SIG_IGN);
    if (argc != 2 || *argv[1] != '{') {
        screen_note("squadbus-web is started by `lead web`; see `lead help web`");
        return STATUS_USAGE;
    }
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(GError) error = NULL;
    g_autofree char *directory = realpath(".", NULL);
    Lead lead = {
        .arena = arena, .home = arena_take(arena, home_path()), .directory = directory ? directory : "/"};
    WebSettings settings = {0};
    bool served = json_parse_record(&WEB_SETTINGS_TYPE, argv[1], strlen(argv[1]), &settings, arena, &error) &&
                  web_serve(&lead, &settings, &error);
    g_clear_pointer(&lead.client, client_free);
    if (served)
        return STATUS_DONE;
    Screen screen = screen_open(stdout, true);
    if (settings.json)
        screen_line(&screen, json_encode_error(error));
    else
        screen_note("%s", error->message);
    return (int)error_exit_status(error);
}
