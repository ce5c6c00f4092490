#include "base/children.h"

#include <glib-unix.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/error.h"
#include "base/files.h"
#include "base/signals.h"

enum {
    READ_BYTES = 65536,
    FREE_KEEPER_MS = 100,
};

typedef struct Child Child;

typedef struct {
    Children *children;
    Child *child; /* NULL once the child has exited */
    ChildStream stream;
    int fd;
    guint source;
} Pipe;

struct Child {
    ChildWatcher watcher;
    Pipe *pipes[2];
    Children *children;
    pid_t pid;
    int report_fd; /* from the child's keeper; valid while `report_source` is set */
    guint report_source;
};

struct Children {
    GHashTable *by_pid;
    GHashTable *pipes;
    guint signal_source;
    Keeper free_keeper; /* it waits a moment for the next command */
    guint free_keeper_timer;
    char *buffer;
    void (*reaped)(void *data);
    void *data;
};

static ssize_t pipe_read(Pipe *pipe)
{
    ssize_t size = read(pipe->fd, pipe->children->buffer, READ_BYTES);
    if (size > 0 && pipe->child)
        pipe->child->watcher.output(pipe->child->watcher.data, pipe->stream, pipe->children->buffer,
                                    (size_t)size);
    return size;
}

static void pipe_free(void *data)
{
    Pipe *pipe = data;
    if (pipe->child)
        pipe->child->pipes[pipe->stream] = NULL;
    g_source_remove(pipe->source);
    close(pipe->fd);
    g_free(pipe);
}

static gboolean on_readable(G_GNUC_UNUSED int fd, G_GNUC_UNUSED GIOCondition condition, void *data)
{
    Pipe *pipe = data;
    if (pipe_read(pipe) == 0)
        g_hash_table_remove(pipe->children->pipes, pipe);
    return G_SOURCE_CONTINUE;
}

/* Returns the end that the child writes to. */
static int pipe_open(Children *children, Child *child, ChildStream stream)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return -1;
    g_unix_set_fd_nonblocking(ends[0], TRUE, NULL);
    Pipe *pipe = g_new(Pipe, 1);
    *pipe = (Pipe){children, child, stream, ends[0],
                   g_unix_fd_add(ends[0], G_IO_IN | G_IO_HUP, on_readable, pipe)};
    g_hash_table_add(children->pipes, pipe);
    child->pipes[stream] = pipe;
    return ends[1];
}

/* Reads only what is there now: a process left in the background could keep the pipe full for ever. */
static void pipe_drain(Pipe *pipe)
{
    int unread_bytes = 0;
    ioctl(pipe->fd, FIONREAD, &unread_bytes);
    for (ssize_t size = 1; unread_bytes > 0 && size > 0; unread_bytes -= (int)size)
        size = pipe_read(pipe);
}

static void child_free(void *data)
{
    Child *child = data;
    for (size_t i = 0; i < G_N_ELEMENTS(child->pipes); i++)
        if (child->pipes[i])
            child->pipes[i]->child = NULL;
    if (child->report_source) {
        g_source_remove(child->report_source);
        close(child->report_fd);
    }
    g_free(child);
}

static bool receive_report(const Child *child, KeeperReport *report)
{
    return child->report_source &&
           recv(child->report_fd, report, sizeof *report, MSG_DONTWAIT) == sizeof *report;
}

void children_end_free_keeper(Children *children)
{
    g_clear_handle_id(&children->free_keeper_timer, g_source_remove);
    keeper_end(&children->free_keeper);
}

static gboolean on_keeper_unused(void *children)
{
    children_end_free_keeper(children);
    return G_SOURCE_REMOVE;
}

static void take_free_keeper(Child *child)
{
    Children *children = child->children;
    children_end_free_keeper(children);
    g_clear_handle_id(&child->report_source, g_source_remove);
    children->free_keeper = (Keeper){child->pid, child->report_fd};
    children->free_keeper_timer = g_timeout_add(FREE_KEEPER_MS, on_keeper_unused, children);
}

/* `report` is NULL unless a keeper has sent one. */
static void child_finish(Child *child, int status, const KeeperReport *report)
{
    for (size_t i = 0; i < G_N_ELEMENTS(child->pipes); i++)
        if (child->pipes[i])
            pipe_drain(child->pipes[i]);
    ChildWatcher watcher = child->watcher;
    g_hash_table_remove(child->children->by_pid, GINT_TO_POINTER(child->pid));
    if (report)
        watcher.kept(watcher.data, report);
    watcher.exited(watcher.data, report ? report->status : status);
}

static gboolean on_report(int fd, G_GNUC_UNUSED GIOCondition condition, void *data)
{
    Child *child = data;
    KeeperReport report;
    if (receive_report(child, &report)) {
        if (report.is_free)
            take_free_keeper(child);
        child_finish(child, report.status, &report);
    } else {
        child->report_source = 0;
        close(fd);
    }
    return G_SOURCE_REMOVE;
}

static void on_child_signal(void *data)
{
    Children *children = data;
    int status;
    for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG)) > 0;) {
        Child *child = g_hash_table_lookup(children->by_pid, GINT_TO_POINTER(pid));
        KeeperReport report;
        if (pid == children->free_keeper.pid) {
            close(children->free_keeper.socket);
            children->free_keeper = (Keeper){0};
        }
        if (child)
            child_finish(child, status, receive_report(child, &report) ? &report : NULL);
    }
    if (children->reaped)
        children->reaped(children->data);
}

Children *children_new(void (*reaped)(void *data), void *data)
{
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    Children *children = g_new(Children, 1);
    *children = (Children){
        .by_pid = g_hash_table_new_full(NULL, NULL, NULL, child_free),
        .pipes = g_hash_table_new_full(NULL, NULL, pipe_free, NULL),
        .signal_source = signal_watch(SIGCHLD, on_child_signal, children),
        .buffer = g_malloc(READ_BYTES),
        .reaped = reaped,
        .data = data,
    };
    return children;
}

void children_free(Children *children)
{
    GHashTableIter running;
    Child *child;
    g_hash_table_iter_init(&running, children->by_pid);
    while (g_hash_table_iter_next(&running, NULL, (void **)&child))
        if (child->watcher.abandoned)
            child->watcher.abandoned(child->watcher.data);
    children_end_free_keeper(children);
    g_source_remove(children->signal_source);
    g_hash_table_destroy(children->by_pid);
    g_hash_table_destroy(children->pipes);
    g_free(children->buffer);
    g_free(children);
}

static pid_t start_kept(Children *children, const Program *program, Child *child, int out, int err,
                        GError **error)
{
    const Pipe *errors = child->pipes[child->watcher.merge_streams ? STREAM_OUTPUT : STREAM_ERRORS];
    KeeperPipes pipes = {{out, err}, {child->pipes[STREAM_OUTPUT]->fd, errors->fd}};
    Keeper keeper = children->free_keeper;
    children->free_keeper = (Keeper){0};
    if (!keeper_start(&keeper, program, &pipes, error))
        return -1;
    child->report_fd = keeper.socket;
    child->report_source = g_unix_fd_add(child->report_fd, G_IO_IN | G_IO_HUP, on_report, child);
    return keeper.pid;
}

static pid_t start_piped(Children *children, const Program *program, Child *child, GError **error)
{
    bool merged = child->watcher.merge_streams;
    g_auto(Descriptor) out = pipe_open(children, child, STREAM_OUTPUT);
    g_auto(Descriptor) err = merged ? -1 : pipe_open(children, child, STREAM_ERRORS);
    if (out >= 0 && (merged || err >= 0))
        return child->watcher.kept ? start_kept(children, program, child, out, merged ? out : err, error)
                                   : program_start(program, out, merged ? out : err, error);
    error_set_errno(error, ERROR_FAILED, "cannot run %s", program->argv[0]);
    return -1;
}

pid_t children_start(Children *children, const Program *program, const ChildWatcher *watcher, GError **error)
{
    Child *child = g_new0(Child, 1);
    child->watcher = *watcher;
    pid_t pid = watcher->output ? start_piped(children, program, child, error)
                                : program_start(program, STDERR_FILENO, STDERR_FILENO, error);
    child->children = children;
    child->pid = pid;
    if (pid < 0)
        child_free(child);
    else
        g_hash_table_insert(children->by_pid, GINT_TO_POINTER(pid), child);
    return pid;
}

bool children_contain(const Children *children, pid_t pid)
{
    return g_hash_table_contains(children->by_pid, GINT_TO_POINTER(pid));
}

bool children_is_independent(const Children *children, pid_t pid)
{
    const Child *child = g_hash_table_lookup(children->by_pid, GINT_TO_POINTER(pid));
    return child && child->watcher.is_independent;
}

bool children_remain(void)
{
    siginfo_t info;
    return waitid(P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT) == 0;
}
