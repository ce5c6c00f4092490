#include "client/member_terminal.h"

#include <fcntl.h>
#include <glib-unix.h>
#include <pty.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "base/arena_paths.h"
#include "base/error.h"
#include "base/fd_passing.h"
#include "base/files.h"
#include "base/paths.h"
#include "base/signals.h"
#include "base/text_list.h"
#include "schemas/codec/json.h"
#include "schemas/names.h"

/*
 * Leaves the alternate screen, turns off the reports of mouse, focus, paste and keys, and shows the cursor.
 */
#define RESET_MODES "\033[?1047l\033[?1000;1002;1003;1004;1006;2004l\033[<u\033[>4m\033[0m\033[?25h"

enum {
    READ_BYTES = 16384,
};

typedef struct {
    int to_program, from_program; /* the pseudo-terminal's master twice, or two pipes */
    int connection;
    bool is_terminal;
    char *buffer;
    GString *pending_input; /* input that the program has not taken yet */
    GString *answer;        /* from the shim */
    guint input_source, writable_source;
    bool has_ended;
} Relay;

/* Workers' folders lie under each team's local host, under the joined host, and under each manual member. */
static TextList worker_folders(const char *home, Arena *arena)
{
    TextList hosts = folder_paths(arena, path_join(arena, home, HOME_HOSTS)), workers = {0};
    TextList names = folder_names(arena, home);
    LIST_EACH (name, names)
        if (g_str_equal(*name, HOME_JOINED_HOST) || g_str_has_prefix(*name, "manual-"))
            *LIST_PUSH(arena, &hosts) = path_join(arena, home, *name);
    LIST_EACH (host, hosts)
        text_list_append(arena, &workers, folder_paths(arena, path_join(arena, *host, "workers")));
    return workers;
}

static bool is_same_name(const char *one, const char *other, Arena *arena)
{
    return g_str_equal(arena_take(arena, name_fold(one)), arena_take(arena, name_fold(other)));
}

/* Returns -1 on failure. */
static int connect_to_shim(const char *home, const char *team, const char *member, Arena *arena,
                           GError **error)
{
    g_auto(Descriptor) connection = -1;
    TextList folders = worker_folders(home, arena), teams = {0};
    LIST_EACH (folder, folders) {
        g_autofree char *label = g_file_read_link(path_join(arena, *folder, WORKER_LABEL), NULL);
        g_auto(GStrv) names = g_strsplit(label ? label : "", "/", 2);
        if (g_strv_length(names) != 2 || !is_same_name(names[1], member, arena) ||
            (team && !is_same_name(names[0], team, arena)))
            continue;
        int fd = socket_open(path_join(arena, *folder, WORKER_TERMINAL_SOCKET), false, NULL);
        if (fd < 0)
            continue;
        descriptor_close(connection);
        connection = fd;
        *LIST_PUSH(arena, &teams) = arena_text(arena, names[0]);
    }
    if (teams.len == 1)
        return g_steal_fd(&connection);
    if (teams.len)
        error_set(error, ERROR_CONFLICT, "several teams have a member %s here: %s; choose with --team",
                  member, text_list_join(arena, teams));
    else
        error_set(error, ERROR_NOT_FOUND,
                  "no member %.80s is running for %s; run this as the user of its host, with the same "
                  "SQUADBUS_HOME",
                  member, home);
    return -1;
}

static bool send_request(int connection, int input, int output, TerminalRequest request, Arena *arena,
                         GError **error)
{
    static const char *const VARIABLES[] = {"TERM", "COLORTERM", "SHELL"};
    for (size_t i = 0; i < G_N_ELEMENTS(VARIABLES); i++)
        if (g_getenv(VARIABLES[i]))
            *LIST_PUSH(arena, &request.variables) =
                (Pair){VARIABLES[i], arena_take(arena, g_utf8_make_valid(g_getenv(VARIABLES[i]), -1))};
    g_autofree char *text = json_print_record(&TERMINAL_REQUEST_TYPE, &request);
    g_auto(Descriptor) file = memory_file(text, strlen(text));
    return (file >= 0 && fds_send(connection, "\n", 1, &(TerminalFds){input, output, file}, 3)) ||
           fail_errno(error, ERROR_FAILED, "cannot reach the member's shim");
}

static void copy_window_size(void *data)
{
    struct winsize size;
    if (ioctl(STDIN_FILENO, TIOCGWINSZ, &size) == 0)
        ioctl(((Relay *)data)->from_program, TIOCSWINSZ, &size);
}

static void end_relay(void *data)
{
    ((Relay *)data)->has_ended = true;
}

static bool copy_output(Relay *relay)
{
    ssize_t size = read(relay->from_program, relay->buffer, READ_BYTES);
    relay->has_ended |= size > 0 && !write_all(STDOUT_FILENO, relay->buffer, (size_t)size);
    return size > 0;
}

static gboolean on_output(G_GNUC_UNUSED int fd, G_GNUC_UNUSED GIOCondition condition, void *relay)
{
    copy_output(relay);
    return G_SOURCE_CONTINUE;
}

static gboolean on_input(int fd, GIOCondition condition, void *data);

/*
 * No more input is read until the program has taken the pending input. The program's output is still copied
 * meanwhile.
 */
static gboolean on_writable(int fd, G_GNUC_UNUSED GIOCondition condition, void *data)
{
    Relay *relay = data;
    ssize_t size = write(fd, relay->pending_input->str, relay->pending_input->len);
    g_string_erase(relay->pending_input, 0, MAX(size, 0));
    if (relay->pending_input->len)
        return G_SOURCE_CONTINUE;
    relay->writable_source = 0;
    relay->input_source = g_unix_fd_add(STDIN_FILENO, G_IO_IN | G_IO_HUP, on_input, relay);
    return G_SOURCE_REMOVE;
}

static gboolean on_input(int fd, G_GNUC_UNUSED GIOCondition condition, void *data)
{
    Relay *relay = data;
    ssize_t size = read(fd, relay->buffer, READ_BYTES);
    relay->input_source = 0;
    if (size > 0) {
        g_string_append_len(relay->pending_input, relay->buffer, size);
        relay->writable_source = g_unix_fd_add(relay->to_program, G_IO_OUT, on_writable, relay);
    } else {
        close(g_steal_fd(&relay->to_program));
        /* A terminal's input ends only when the terminal has hung up. */
        relay->has_ended |= relay->is_terminal;
    }
    return G_SOURCE_REMOVE;
}

static gboolean on_shim_answer(int fd, G_GNUC_UNUSED GIOCondition condition, void *data)
{
    Relay *relay = data;
    ssize_t size = read(fd, relay->buffer, READ_BYTES);
    g_string_append_len(relay->answer, relay->buffer, MAX(size, 0));
    relay->has_ended |= size <= 0;
    return G_SOURCE_CONTINUE;
}

static void run_relay(Relay *relay)
{
    struct termios modes, raw;
    bool is_terminal = relay->is_terminal && tcgetattr(STDIN_FILENO, &modes) == 0;
    guint sources[] = {
        signal_watch(SIGWINCH, copy_window_size, relay),
        signal_watch(SIGTERM, end_relay, relay),
        signal_watch(SIGHUP, end_relay, relay),
        signal_watch(SIGINT, end_relay, relay),
        g_unix_fd_add(relay->from_program, G_IO_IN, on_output, relay),
        g_unix_fd_add(relay->connection, G_IO_IN | G_IO_HUP, on_shim_answer, relay),
    };
    relay->input_source = g_unix_fd_add(STDIN_FILENO, G_IO_IN | G_IO_HUP, on_input, relay);
    if (is_terminal) {
        raw = modes;
        cfmakeraw(&raw);
        tcsetattr(STDIN_FILENO, TCSANOW, &raw);
    }
    copy_window_size(relay);
    while (!relay->has_ended)
        g_main_context_iteration(NULL, TRUE);
    /* A process that was left running could write for ever, so only what a terminal can hold is copied. */
    for (int i = 0; i < 64 && copy_output(relay); i++)
        continue;
    if (is_terminal)
        write_all(STDOUT_FILENO, RESET_MODES, strlen(RESET_MODES));
    /* Flushing drops what the terminal has answered to the program's queries, which the shell would read. */
    if (is_terminal)
        tcsetattr(STDIN_FILENO, TCSAFLUSH, &modes);
    for (size_t i = 0; i < G_N_ELEMENTS(sources); i++)
        g_source_remove(sources[i]);
    g_clear_handle_id(&relay->input_source, g_source_remove);
    g_clear_handle_id(&relay->writable_source, g_source_remove);
}

/* `input` and `output` get the program's ends. A new terminal copies the modes of the user's terminal. */
static bool open_streams(Relay *relay, int *input, int *output, GError **error)
{
    struct termios modes;
    int in[2], out[2];
    if (relay->is_terminal) {
        if (tcgetattr(STDIN_FILENO, &modes) != 0 || openpty(&in[1], &in[0], NULL, &modes, NULL) != 0)
            return fail_errno(error, ERROR_FAILED, "cannot make a terminal");
        out[0] = dup(in[1]);
        out[1] = dup(in[0]);
    } else if (pipe(in) != 0 || pipe(out) != 0) {
        return fail_errno(error, ERROR_FAILED, "cannot make a pipe");
    }
    *input = in[0];
    *output = out[1];
    relay->to_program = in[1];
    relay->from_program = out[0];
    g_unix_set_fd_nonblocking(relay->to_program, TRUE, NULL);
    g_unix_set_fd_nonblocking(relay->from_program, TRUE, NULL);
    return true;
}

static void relay_clear(Relay *relay)
{
    descriptor_close(relay->to_program);
    descriptor_close(relay->from_program);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Relay, relay_clear)

bool member_terminal_run(const char *home, const char *team, const char *member, TerminalRequest request,
                         int *status, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    bool is_terminal = isatty(STDIN_FILENO) && isatty(STDOUT_FILENO);
    if (!request.argv.len && !is_terminal)
        return fail(error, ERROR_INVALID, "this command needs a terminal%s",
                    request.takes_over ? "" : ", or a command to run after `--`");
    g_auto(Descriptor) connection = connect_to_shim(home, team, member, arena, error), input = -1,
                       output = -1;
    if (connection < 0)
        return false;
    g_autoptr(GString) pending_input = g_string_new(NULL), answer = g_string_new(NULL);
    g_auto(Relay) relay = {
        -1, -1, connection, is_terminal, arena_alloc(arena, READ_BYTES), pending_input, .answer = answer};
    if (!open_streams(&relay, &input, &output, error))
        return false;
    copy_window_size(&relay);
    if (!send_request(connection, input, output, request, arena, error))
        return false;
    if (request.takes_over)
        fprintf(stderr, "Pausing %s. It goes on when you exit its agent.\n", member);
    /* Until the program has started, Ctrl-C ends this process as usual. */
    do
        on_shim_answer(connection, G_IO_IN, &relay);
    while (!relay.has_ended && answer->str[0] != '\n');
    if (answer->str[0] == '\n')
        run_relay(&relay);
    TerminalEnd end;
    if (!json_parse_record(&TERMINAL_END_TYPE, answer->str, answer->len, &end, arena, NULL))
        return fail(error, ERROR_FAILED, "the connection to %s was closed", member);
    *status = (int)end.status;
    return !end.error || fail(error, ERROR_CONFLICT, "%s", end.error);
}
