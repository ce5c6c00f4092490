#include "worker-shim/host/pane.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/error.h"
#include "base/files.h"
#include "base/log.h"
#include "base/paths.h"
#include "base/text.h"
#include "base/text_list.h"
#include "worker-shim/exec/exec.h"
#include "worker-shim/host/orphans.h"

#define COLUMNS "160"
#define ROWS "50"
#define NAME_CHARACTERS G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "_"

enum {
    /* The path of a socket has at most 107 bytes. */
    MAX_NAME_BYTES = 56,
};

/* tmux gets only these variables, because anyone who attaches can read its environment. */
static const char *const TMUX_VARIABLES[] = {
    "PATH", "HOME", "LANG", "LC_ALL", "LC_CTYPE", "LD_LIBRARY_PATH", "TMUX_TMPDIR", HOST_MARK_VARIABLE,
};

static char **tmux_environment(char **shim_variables)
{
    char **environment = g_new0(char *, 1);
    for (size_t i = 0; i < G_N_ELEMENTS(TMUX_VARIABLES); i++) {
        const char *value = g_environ_getenv(shim_variables, TMUX_VARIABLES[i]);
        if (value)
            environment = g_environ_setenv(environment, TMUX_VARIABLES[i], value, TRUE);
    }
    return environment;
}

static const char *socket_path(const char *server, Arena *arena)
{
    const char *tmux_tmpdir = g_getenv("TMUX_TMPDIR");
    const char *base = text_is_empty(tmux_tmpdir) ? NULL : arena_take(arena, realpath(tmux_tmpdir, NULL));
    return arena_printf(arena, "%s/tmux-%u/%s", base ? base : "/tmp", getuid(), server);
}

/* Another home or host on this machine may have a member of the same name. */
static const char *unused_server_name(const char *tmux_session, Arena *arena)
{
    const char *server = tmux_session;
    for (int number = 2; access(socket_path(server, arena), F_OK) == 0; number++)
        server = arena_printf(arena, "%s.%d", tmux_session, number);
    return server;
}

/* A socket that nobody listens on reserves the name, until tmux replaces it with its own socket. */
static const char *reserve_server_name(const char *tmux_session, Arena *arena)
{
    const char *server = unused_server_name(tmux_session, arena), *path = socket_path(server, arena);
    g_autofree char *folder = g_path_get_dirname(path);
    int placeholder = folder_make(folder, NULL) ? socket_open(path, true, NULL) : -1;
    if (placeholder >= 0)
        close(placeholder);
    return server;
}

bool pane_wrap(const char *name, const char *worker_folder, Program *program, Arena *arena, GError **error)
{
    const char *tmux = arena_take(arena, g_find_program_in_path("tmux"));
    if (!tmux)
        return fail(
            error, ERROR_FAILED,
            "--runtime tmux needs tmux, and there is none on the PATH; install it (apt install tmux), "
            "or leave the flag out");
    /* Punctuation is replaced, because tmux would read it as formats and separators. */
    const char *tmux_session = g_strcanon(
        arena_printf(arena, "squadbus-%.*s", MAX_NAME_BYTES, name ? name : ""), NAME_CHARACTERS, '-');
    const char *server = reserve_server_name(tmux_session, arena);
    const char *record = exec_new_record(worker_folder, arena);
    const char *shim = arena_take(arena, program_path("worker-shim"));
    const char *socket = arena_printf(arena, "%s/" RECORD_SOCKET, record);
    const char *start[] = {tmux,          "-u",    "-L",   server,       "-f", "/dev/null",
                           "new-session", "-d",    "-s",   tmux_session, "-n", "transcript",
                           "-x",          COLUMNS, "-y",   ROWS,         "--", shim,
                           EXEC_COMMAND,  "pane",  socket, NULL};
    ExecJob job = {
        .folder = worker_folder,
        .record = record,
        .directory = "/",
        .detaches = true,
        .failure = "tmux could not start a session",
    };
    text_list_add_all(arena, &job.start, start);
    text_list_add_all(arena, &job.undo, (const char *[]){"rm", "-f", "--", socket_path(server, arena), NULL});
    g_auto(GStrv) environment = tmux_environment(program->environment);
    exec_wrap(&job, environment, program, arena);
    log_line("to watch %s: tmux -L %s attach", name, server);
    return true;
}
