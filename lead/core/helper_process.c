#include "lead/core/helper_process.h"

#include "base/arena_paths.h"
#include "base/files.h"
#include "base/paths.h"
#include "base/text_list.h"

bool helper_process_start(const Lead *lead, const char *const *words, Daemon *daemon, GError **error)
{
    TextList argv = {0};
    *LIST_PUSH(lead->arena, &argv) = arena_take(lead->arena, program_path("lead"));
    text_list_add_all(lead->arena, &argv, words);
    *LIST_PUSH(lead->arena, &argv) = NULL;
    g_autofree char *log = g_build_filename(lead->home, HOME_LOGS, "display.log", NULL);
    g_auto(GStrv) environment = g_environ_setenv(g_get_environ(), "SQUADBUS_HOME", lead->home, TRUE);
    return daemon_start(&(Program){argv.items, environment, .directory = "/"}, log, daemon, error);
}

bool helper_process_may_retry(const Lead *lead, const GError *error)
{
    return error_code(error) == ERROR_UNREACHABLE && folder_has(lead->home, HOME_KEYS);
}

void tunnels_ensure(const Lead *lead)
{
    Daemon daemon;
    if (folder_has(lead->home, HOME_TUNNELS) &&
        !file_is_locked(path_join(lead->arena, lead->home, HOME_TUNNELS_LOCK)) &&
        helper_process_start(lead, (const char *[]){"host", "tunnels", NULL}, &daemon, NULL))
        daemon_await(&daemon, NULL);
}
