/* The outer end of an enclosure. */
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
#include "base/patience.h"
#include "base/process_tree.h"
#include "base/signals.h"
#include "base/text.h"
#include "schemas/codec/json.h"
#include "worker-shim/enclosure/ends.h"
#include "worker-shim/enclosure/leftovers.h"

/* How long a tool has to take its place down. tmux stays while it has windows that a user opened. */
#define ENGINE_PATIENCE MINUTE
#define SERVER_PATIENCE (SECOND / 2)

enum {
    COMPLAINT_BYTES = 1500,
};

typedef struct {
    EnclosureJob job;
    Program program;
    Children *children;
    int listener, line, signals;
    guint listener_source, line_source, orphan_source;

    GString *complaint; /* what the tool has said */
    bool tool_ended;
    int tool_status;

    bool called, over;
    int status; /* the program's */
    GError *failure;
} Keeper;

static gboolean on_line(int fd, G_GNUC_UNUSED GIOCondition condition, void *data)
{
    Keeper *keeper = data;
    int status;
    if (recv(fd, &status, sizeof status, MSG_DONTWAIT) == sizeof status)
        keeper->status = status;
    keeper->over = true;
    keeper->line_source = 0;
    return G_SOURCE_REMOVE;
}

static void stop_listening(Keeper *keeper)
{
    g_clear_handle_id(&keeper->listener_source, g_source_remove);
    if (keeper->listener >= 0)
        close(g_steal_fd(&keeper->listener));
}

/* Only the first call is taken: after it, the program could make one. */
static gboolean on_call(int fd, G_GNUC_UNUSED GIOCondition condition, void *data)
{
    Keeper *keeper = data;
    keeper->line = accept4(fd, NULL, NULL, SOCK_CLOEXEC);
    if (keeper->line < 0)
        return G_SOURCE_CONTINUE;
    keeper->called = true;
    stop_listening(keeper);
    if (handover_send(keeper->line, &keeper->program, keeper->signals, &keeper->failure))
        keeper->line_source = g_unix_fd_add(keeper->line, G_IO_IN | G_IO_HUP, on_line, keeper);
    else
        keeper->over = true;
    return G_SOURCE_REMOVE;
}

static void on_terminate(void *data)
{
    Keeper *keeper = data;
    if (keeper->called) {
        write_all(keeper->signals, &(char){SIGTERM}, 1);
    } else {
        keeper->status = W_EXITCODE(0, SIGTERM);
        keeper->over = true;
    }
}

static void on_orphaned(void *data)
{
    Keeper *keeper = data;
    if (keeper->line >= 0)
        shutdown(keeper->line, SHUT_WR);
    else
        keeper->over = true;
}

/* For a parent that died before the prctl. */
static gboolean on_reader_gone(G_GNUC_UNUSED int fd, G_GNUC_UNUSED GIOCondition condition, void *data)
{
    Keeper *keeper = data;
    keeper->orphan_source = 0;
    on_orphaned(keeper);
    return G_SOURCE_REMOVE;
}

static void on_tool_output(void *data, G_GNUC_UNUSED ChildStream stream, const char *bytes, size_t size)
{
    text_keep_tail(((Keeper *)data)->complaint, bytes, size, COMPLAINT_BYTES);
}

static void on_tool_exited(void *data, int status)
{
    Keeper *keeper = data;
    keeper->tool_ended = true;
    keeper->tool_status = status;
}

static bool tool_is_gone(const Keeper *keeper)
{
    return keeper->tool_ended && !(keeper->job.detaches && keeper->tool_status == 0 && children_remain());
}

static void note_failed_start(Keeper *keeper)
{
    g_autofree char *said = g_utf8_make_valid(keeper->complaint->str, (gssize)keeper->complaint->len);
    g_autofree char *end = exit_describe(keeper->tool_status);
    error_set(&keeper->failure, ERROR_FAILED, "%s: %s", keeper->job.failure, *g_strstrip(said) ? said : end);
    keeper->over = true;
}

static bool open_ends(Keeper *keeper, Arena *arena, GError **error)
{
    const char *signals = arena_printf(arena, "%s/" RECORD_SIGNALS, keeper->job.record);
    if (mkfifo(signals, S_IRUSR | S_IWUSR) != 0 ||
        (keeper->signals = open(signals, O_RDWR | O_NONBLOCK | O_CLOEXEC)) < 0)
        return fail_errno(error, ERROR_FAILED, "cannot create %s", signals);
    keeper->listener = socket_open(arena_printf(arena, "%s/" RECORD_SOCKET, keeper->job.record), true, error);
    if (keeper->listener < 0)
        return false;
    keeper->listener_source = g_unix_fd_add(keeper->listener, G_IO_IN, on_call, keeper);
    return true;
}

static bool start_tool(Keeper *keeper, Arena *arena, GError **error)
{
    *LIST_PUSH(arena, &keeper->job.start) = NULL;
    Program tool = {.argv = keeper->job.start.items, .directory = "/"};
    ChildWatcher watcher = {on_tool_output, on_tool_exited, keeper, .merge_streams = true};
    return children_start(keeper->children, &tool, &watcher, error) > 0;
}

/* With no keeper to hear it, an inner end exits. Returns whether the tool has removed all that it made. */
static bool await_tool(Keeper *keeper)
{
    stop_listening(keeper);
    g_clear_handle_id(&keeper->line_source, g_source_remove);
    if (keeper->line >= 0)
        close(g_steal_fd(&keeper->line));
    g_auto(Patience) patience = {.limit = keeper->job.detaches ? SERVER_PATIENCE : ENGINE_PATIENCE};
    while (!tool_is_gone(keeper) && patience_wait(&patience))
        continue;
    bool late = patience.is_over;
    if (late)
        process_trees_signal(SIGKILL, process_is_our_child, NULL);
    return !late && !keeper->job.detaches && keeper->tool_status == 0;
}

static void keep(Keeper *keeper, Arena *arena)
{
    const char *record = keeper->job.record;
    g_auto(Descriptor) lock = leftovers_record(record, keeper->job.undo, &keeper->failure);
    if (lock < 0 || !open_ends(keeper, arena, &keeper->failure) ||
        !start_tool(keeper, arena, &keeper->failure)) {
        tree_remove(record, NULL);
        return;
    }
    while (!keeper->over) {
        g_main_context_iteration(NULL, TRUE);
        if (!keeper->over && !keeper->called && tool_is_gone(keeper))
            note_failed_start(keeper);
    }
    if (await_tool(keeper))
        tree_remove(record, NULL);
    else
        leftovers_remove(record);
}

/* Takes the job and the program's variables out of our environment, which leaves the tool's. */
static bool unpack(Keeper *keeper, Arena *arena, GError **error)
{
    const char *text = g_getenv(JOB_VARIABLE);
    if (!json_parse_record(&ENCLOSURE_JOB_TYPE, text, strlen(text), &keeper->job, arena, error))
        return false;
    g_unsetenv(JOB_VARIABLE);
    TextList enclosed = {0};
    g_auto(GStrv) all = g_get_environ();
    for (char **entry = all; *entry; entry++) {
        if (!g_str_has_prefix(*entry, ENCLOSED_PREFIX))
            continue;
        *LIST_PUSH(arena, &enclosed) = arena_text(arena, *entry + strlen(ENCLOSED_PREFIX));
        g_unsetenv(arena_copy(arena, *entry, strcspn(*entry, "=")));
    }
    *LIST_PUSH(arena, &enclosed) = NULL;
    keeper->program.environment = (char **)enclosed.items;
    keeper->program.directory = keeper->job.directory;
    return true;
}

static int end_like(int status)
{
    if (!WIFSIGNALED(status))
        return WEXITSTATUS(status);
    sigset_t none;
    sigemptyset(&none);
    prctl(PR_SET_DUMPABLE, 0);
    signal(WTERMSIG(status), SIG_DFL);
    sigprocmask(SIG_SETMASK, &none, NULL);
    (void)raise(WTERMSIG(status));
    return STATUS_FAILED;
}

int keeper_run(const char *const *argv, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(GString) complaint = g_string_new(NULL);
    /* An inner end that dies without a word has been killed. */
    Keeper keeper = {.program.argv = argv,
                     .listener = -1,
                     .line = -1,
                     .signals = -1,
                     .complaint = complaint,
                     .status = W_EXITCODE(0, SIGKILL)};
    if (!unpack(&keeper, arena, error))
        return STATUS_USAGE;
    signal(SIGPIPE, SIG_IGN);
    guint sources[] = {signal_watch(SIGTERM, on_terminate, &keeper),
                       signal_watch(SIGHUP, on_orphaned, &keeper)};
    prctl(PR_SET_PDEATHSIG, SIGHUP);
    keeper.orphan_source = g_unix_fd_add(STDERR_FILENO, G_IO_ERR, on_reader_gone, &keeper);
    keeper.children = children_new(NULL, NULL);
    leftovers_sweep(keeper.job.folder, false);
    keep(&keeper, arena);

    children_free(keeper.children);
    for (size_t i = 0; i < G_N_ELEMENTS(sources); i++)
        g_source_remove(sources[i]);
    g_clear_handle_id(&keeper.orphan_source, g_source_remove);
    if (!keeper.failure)
        return end_like(keeper.status);
    /* Where its caller looks for a shim's last words, or an agent's. */
    g_autoptr(GError) failure = keeper.failure;
    dprintf(keeper.job.detaches ? STDOUT_FILENO : STDERR_FILENO, "%s\n", failure->message);
    return STATUS_FAILED;
}
