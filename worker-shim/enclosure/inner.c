/* The inner end of an enclosure: the first process of a container or pane. */
#include <glib-unix.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <termios.h>

#include "base/error.h"
#include "base/files.h"
#include "base/process_tree.h"
#include "base/signals.h"
#include "worker-shim/enclosure/ends.h"
#include "worker-shim/enclosure/monitor.h"
#include "worker-shim/proxy/entry.h"

enum {
    NOT_FOUND_STATUS = 127,
};

typedef struct {
    bool is_pane;
    pid_t program;
    bool ended;
    int status;
    guint line_source;
} Inner;

/* A pane's program is a shim, which passes signals on by itself. */
static void pass_on(const Inner *inner, int number)
{
    if (inner->is_pane && number == SIGTERM)
        kill(inner->program, number);
    else if (!inner->is_pane)
        process_trees_signal(number, process_is_our_child, NULL);
}

static gboolean on_signals(int fd, G_GNUC_UNUSED GIOCondition condition, void *inner)
{
    char number;
    if (read(fd, &number, 1) == 1)
        pass_on(inner, number);
    return G_SOURCE_CONTINUE;
}

static void on_told_to_stop(void *inner)
{
    pass_on(inner, SIGTERM);
}

static gboolean on_keeper_gone(G_GNUC_UNUSED int fd, G_GNUC_UNUSED GIOCondition condition, void *data)
{
    Inner *inner = data;
    pass_on(inner, inner->is_pane ? SIGTERM : SIGKILL);
    inner->line_source = 0;
    return G_SOURCE_REMOVE;
}

static void on_child_signal(void *data)
{
    Inner *inner = data;
    int status;
    for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG)) > 0;) {
        if (pid == inner->program) {
            inner->ended = true;
            inner->status = status;
        }
    }
}

/* What is typed in the pane neither shows, nor stops its output, nor signals anything. */
static void take_terminal(Handover *handover)
{
    struct termios modes;
    const char *terminal = ttyname(STDOUT_FILENO);
    if (!terminal || tcgetattr(STDOUT_FILENO, &modes) != 0)
        return;
    modes.c_lflag &= ~(tcflag_t)(ECHO | ISIG);
    modes.c_iflag &= ~(tcflag_t)IXON;
    tcsetattr(STDOUT_FILENO, TCSANOW, &modes);
    handover->environment = g_environ_setenv(handover->environment, MONITOR_VARIABLE, terminal, TRUE);
}

/* The image's variables hold where we were handed none, or a path that is not there in the container. */
static void add_images_variables(Handover *handover)
{
    g_auto(GStrv) names = g_listenv();
    for (char **name = names; *name; name++) {
        const char *handed = g_environ_getenv(handover->environment, *name), *own = g_getenv(*name);
        g_autofree char *joined =
            handed && g_str_equal(*name, "PATH") ? g_strjoin(":", handed, own, NULL) : NULL;
        bool keeps_own = !handed || (g_path_is_absolute(handed) && access(handed, F_OK) != 0);
        if (joined || keeps_own)
            handover->environment =
                g_environ_setenv(handover->environment, *name, joined ? joined : own, TRUE);
    }
}

static void prepare_child(G_GNUC_UNUSED void *data)
{
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    setsid();
}

static bool start(Inner *inner, const Handover *handover)
{
    g_autoptr(GError) error = NULL;
    const int *fds = handover->fds;
    if (g_spawn_async_with_fds(handover->directory, handover->argv, handover->environment,
                               G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_SEARCH_PATH_FROM_ENVP, prepare_child, NULL,
                               &inner->program, fds[HANDED_INPUT], fds[HANDED_OUTPUT], fds[HANDED_ERRORS],
                               &error))
        return true;
    dprintf(fds[HANDED_ERRORS], "cannot run %s in the %s: %s\n", handover->argv[0],
            inner->is_pane ? "pane" : "image", error->message);
    inner->status = W_EXITCODE(NOT_FOUND_STATUS, 0);
    return false;
}

static void watch(Inner *inner, const Handover *handover, int line)
{
    guint sources[] = {
        signal_watch(SIGCHLD, on_child_signal, inner),
        signal_watch(SIGTERM, on_told_to_stop, inner),
        signal_watch(SIGHUP, on_told_to_stop, inner),
        g_unix_fd_add(handover->fds[HANDED_SIGNALS], G_IO_IN, on_signals, inner),
    };
    inner->line_source = g_unix_fd_add(line, G_IO_IN | G_IO_HUP, on_keeper_gone, inner);
    for (bool started = start(inner, handover); started && !inner->ended;)
        g_main_context_iteration(NULL, TRUE);
    process_trees_signal(SIGKILL, process_is_our_child, NULL);
    g_clear_handle_id(&inner->line_source, g_source_remove);
    for (size_t i = 0; i < G_N_ELEMENTS(sources); i++)
        g_source_remove(sources[i]);
}

int inner_run(const char *socket, bool is_pane, GError **error)
{
    Inner inner = {.is_pane = is_pane};
    g_auto(Handover) handover = {0};
    g_auto(Descriptor) line = socket_open(socket, false, error);
    if (line < 0 || !handover_receive(line, &handover, error))
        return STATUS_FAILED;
    g_autoptr(GError) failure = NULL;
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    if (is_pane) {
        take_terminal(&handover);
    } else {
        /* So that the agent, which has our user, cannot take our descriptors. */
        prctl(PR_SET_DUMPABLE, 0);
        add_images_variables(&handover);
        if (!entry_join(&handover.environment, &failure))
            dprintf(handover.fds[HANDED_ERRORS], "%s\n", failure->message);
    }
    if (failure)
        inner.status = W_EXITCODE(STATUS_FAILED, 0);
    else
        watch(&inner, &handover, line);
    signal(SIGPIPE, SIG_IGN);
    write_all(line, &inner.status, sizeof inner.status);
    return STATUS_DONE;
}
