/* The process that stands in for a program that runs in a container or pane; see exec.h. */
#include <fcntl.h>
#include <glib-unix.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "base/children.h"
#include "base/clock.h"
#include "base/error.h"
#include "base/files.h"
#include "base/process_tree.h"
#include "base/signals.h"
#include "base/text.h"
#include "base/timeout.h"
#include "schemas/codec/json.h"
#include "worker-shim/exec/cleanup.h"
#include "worker-shim/exec/request.h"

/* How long the tool has to remove its container or server. The time for tmux is short, because its server
 * keeps running while a user has other windows open. */
#define CONTAINER_EXIT_TIMEOUT MINUTE
#define TMUX_EXIT_TIMEOUT (SECOND / 2)

enum {
    ERROR_OUTPUT_BYTES = 1500,
};

typedef struct {
    ExecJob job;
    Program program;
    Children *children;
    int listener, connection, signals;
    guint listener_source, connection_source, orphan_source;

    GString *error_output; /* the end of the tool's output */
    bool tool_ended;
    int tool_status;

    bool connected, finished;
    int status; /* the program's status, as from waitpid */
    GError *failure;
} Wrapper;

static gboolean on_status(int fd, G_GNUC_UNUSED GIOCondition condition, void *data)
{
    Wrapper *wrapper = data;
    int status;
    if (recv(fd, &status, sizeof status, MSG_DONTWAIT) == sizeof status)
        wrapper->status = status;
    wrapper->finished = true;
    wrapper->connection_source = 0;
    return G_SOURCE_REMOVE;
}

static void stop_listening(Wrapper *wrapper)
{
    g_clear_handle_id(&wrapper->listener_source, g_source_remove);
    if (wrapper->listener >= 0)
        close(g_steal_fd(&wrapper->listener));
}

/* Only the first connection is accepted, because a later one could come from the program itself. */
static gboolean on_connected(int fd, G_GNUC_UNUSED GIOCondition condition, void *data)
{
    Wrapper *wrapper = data;
    wrapper->connection = accept4(fd, NULL, NULL, SOCK_CLOEXEC);
    if (wrapper->connection < 0)
        return G_SOURCE_CONTINUE;
    wrapper->connected = true;
    stop_listening(wrapper);
    if (exec_request_send(wrapper->connection, &wrapper->program, wrapper->signals, &wrapper->failure))
        wrapper->connection_source =
            g_unix_fd_add(wrapper->connection, G_IO_IN | G_IO_HUP, on_status, wrapper);
    else
        wrapper->finished = true;
    return G_SOURCE_REMOVE;
}

static void on_terminate(void *data)
{
    Wrapper *wrapper = data;
    if (wrapper->connected) {
        write_all(wrapper->signals, &(char){SIGTERM}, 1);
    } else {
        wrapper->status = W_EXITCODE(0, SIGTERM);
        wrapper->finished = true;
    }
}

static void on_orphaned(void *data)
{
    Wrapper *wrapper = data;
    if (wrapper->connection >= 0)
        shutdown(wrapper->connection, SHUT_WR);
    else
        wrapper->finished = true;
}

/* This notices a parent that died before PR_SET_PDEATHSIG was set. */
static gboolean on_reader_gone(G_GNUC_UNUSED int fd, G_GNUC_UNUSED GIOCondition condition, void *data)
{
    Wrapper *wrapper = data;
    wrapper->orphan_source = 0;
    on_orphaned(wrapper);
    return G_SOURCE_REMOVE;
}

static void on_tool_output(void *data, G_GNUC_UNUSED ChildStream stream, const char *bytes, size_t size)
{
    text_keep_tail(((Wrapper *)data)->error_output, bytes, size, ERROR_OUTPUT_BYTES);
}

static void on_tool_exited(void *data, int status)
{
    Wrapper *wrapper = data;
    wrapper->tool_ended = true;
    wrapper->tool_status = status;
}

/* tmux exits once its server has detached, so it counts as gone only when the server has ended too. */
static bool tool_is_gone(const Wrapper *wrapper)
{
    return wrapper->tool_ended && !(wrapper->job.detaches && wrapper->tool_status == 0 && children_remain());
}

static void note_failed_start(Wrapper *wrapper)
{
    g_autofree char *tool_output =
        g_utf8_make_valid(wrapper->error_output->str, (gssize)wrapper->error_output->len);
    g_autofree char *exit_text = exit_describe(wrapper->tool_status);
    error_set(&wrapper->failure, ERROR_FAILED, "%s: %s", wrapper->job.failure,
              *g_strstrip(tool_output) ? tool_output : exit_text);
    wrapper->finished = true;
}

static bool open_channels(Wrapper *wrapper, Arena *arena, GError **error)
{
    const char *signals = arena_printf(arena, "%s/" RECORD_SIGNALS, wrapper->job.record);
    if (mkfifo(signals, S_IRUSR | S_IWUSR) != 0 ||
        (wrapper->signals = open(signals, O_RDWR | O_NONBLOCK | O_CLOEXEC)) < 0)
        return fail_errno(error, ERROR_FAILED, "cannot create %s", signals);
    wrapper->listener =
        socket_open(arena_printf(arena, "%s/" RECORD_SOCKET, wrapper->job.record), true, error);
    if (wrapper->listener < 0)
        return false;
    wrapper->listener_source = g_unix_fd_add(wrapper->listener, G_IO_IN, on_connected, wrapper);
    return true;
}

static bool start_tool(Wrapper *wrapper, Arena *arena, GError **error)
{
    *LIST_PUSH(arena, &wrapper->job.start) = NULL;
    Program tool = {.argv = wrapper->job.start.items, .directory = "/"};
    ChildWatcher watcher = {on_tool_output, on_tool_exited, wrapper, .merge_streams = true};
    return children_start(wrapper->children, &tool, &watcher, error) > 0;
}

/* Closes the connection, which makes init exit. Returns whether the tool has removed all that it made. */
static bool wait_for_tool(Wrapper *wrapper)
{
    stop_listening(wrapper);
    g_clear_handle_id(&wrapper->connection_source, g_source_remove);
    if (wrapper->connection >= 0)
        close(g_steal_fd(&wrapper->connection));
    g_auto(Timeout) timeout = {.limit = wrapper->job.detaches ? TMUX_EXIT_TIMEOUT : CONTAINER_EXIT_TIMEOUT};
    while (!tool_is_gone(wrapper) && timeout_wait(&timeout))
        continue;
    bool timed_out = timeout.is_over;
    if (timed_out)
        process_trees_signal(SIGKILL, process_is_our_child, NULL);
    return !timed_out && !wrapper->job.detaches && wrapper->tool_status == 0;
}

static void run_tool(Wrapper *wrapper, Arena *arena)
{
    const char *record = wrapper->job.record;
    g_auto(Descriptor) lock = cleanup_record(record, wrapper->job.undo, &wrapper->failure);
    if (lock < 0 || !open_channels(wrapper, arena, &wrapper->failure) ||
        !start_tool(wrapper, arena, &wrapper->failure)) {
        tree_remove(record, NULL);
        return;
    }
    while (!wrapper->finished) {
        g_main_context_iteration(NULL, TRUE);
        if (!wrapper->finished && !wrapper->connected && tool_is_gone(wrapper))
            note_failed_start(wrapper);
    }
    if (wait_for_tool(wrapper))
        tree_remove(record, NULL);
    else
        cleanup_run(record);
}

/* Takes the job and the program's variables out of our environment. The rest is the tool's environment. */
static bool read_job_from_environment(Wrapper *wrapper, Arena *arena, GError **error)
{
    const char *text = g_getenv(JOB_VARIABLE);
    if (!json_parse_record(&EXEC_JOB_TYPE, text, strlen(text), &wrapper->job, arena, error))
        return false;
    g_unsetenv(JOB_VARIABLE);
    TextList variables = {0};
    g_auto(GStrv) environment = g_get_environ();
    for (char **entry = environment; *entry; entry++) {
        if (!g_str_has_prefix(*entry, PROGRAM_PREFIX))
            continue;
        *LIST_PUSH(arena, &variables) = arena_text(arena, *entry + strlen(PROGRAM_PREFIX));
        g_unsetenv(arena_copy(arena, *entry, strcspn(*entry, "=")));
    }
    *LIST_PUSH(arena, &variables) = NULL;
    wrapper->program.environment = (char **)variables.items;
    wrapper->program.directory = wrapper->job.directory;
    return true;
}

static int exit_like_program(int status)
{
    if (!WIFSIGNALED(status))
        return WEXITSTATUS(status);
    sigset_t empty_set;
    sigemptyset(&empty_set);
    prctl(PR_SET_DUMPABLE, 0);
    signal(WTERMSIG(status), SIG_DFL);
    sigprocmask(SIG_SETMASK, &empty_set, NULL);
    (void)raise(WTERMSIG(status));
    return STATUS_FAILED;
}

int wrapper_run(const char *const *argv, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(GString) error_output = g_string_new(NULL);
    /* If init never sends a status, it has been killed. */
    Wrapper wrapper = {.program.argv = argv,
                       .listener = -1,
                       .connection = -1,
                       .signals = -1,
                       .error_output = error_output,
                       .status = W_EXITCODE(0, SIGKILL)};
    if (!read_job_from_environment(&wrapper, arena, error))
        return STATUS_USAGE;
    signal(SIGPIPE, SIG_IGN);
    guint sources[] = {signal_watch(SIGTERM, on_terminate, &wrapper),
                       signal_watch(SIGHUP, on_orphaned, &wrapper)};
    prctl(PR_SET_PDEATHSIG, SIGHUP);
    wrapper.orphan_source = g_unix_fd_add(STDERR_FILENO, G_IO_ERR, on_reader_gone, &wrapper);
    wrapper.children = children_new(NULL, NULL);
    cleanup_run_abandoned(wrapper.job.folder, false);
    run_tool(&wrapper, arena);

    children_free(wrapper.children);
    for (size_t i = 0; i < G_N_ELEMENTS(sources); i++)
        g_source_remove(sources[i]);
    g_clear_handle_id(&wrapper.orphan_source, g_source_remove);
    if (!wrapper.failure)
        return exit_like_program(wrapper.status);
    /* The caller reads a shim's failure from standard output, and an agent's from standard error. */
    g_autoptr(GError) failure = wrapper.failure;
    dprintf(wrapper.job.detaches ? STDOUT_FILENO : STDERR_FILENO, "%s\n", failure->message);
    return STATUS_FAILED;
}
