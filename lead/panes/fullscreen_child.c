#include "lead/panes/fullscreen_child.h"

#include <glib-unix.h>
#include <signal.h>
#include <sys/pidfd.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <termios.h>
#include <unistd.h>

#include "base/paths.h"
#include "lead/console/terminal.h"

struct FullscreenChild {
    GPid pid;
    int pidfd;
    guint watch;
    void (*on_closed)(void *data);
    void *data;
};

bool fullscreen_is_possible(void)
{
    pid_t foreground = tcgetpgrp(STDIN_FILENO);
    return terminal_is_present() && isatty(STDERR_FILENO) && (foreground < 0 || foreground == getpgrp());
}

/* If we are killed, the child must end too, or it would compete with the shell for the keyboard. */
static void prepare_child(G_GNUC_UNUSED void *data)
{
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    prctl(PR_SET_PDEATHSIG, SIGTERM);
}

/* Unlike our other children, this one needs the terminal, so it stays in our session. */
static bool spawn(const char *const *argv, GPid *pid)
{
    GSpawnFlags flags = G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_CHILD_INHERITS_STDIN;
    return g_spawn_async(NULL, (char **)argv, NULL, flags, prepare_child, NULL, pid, NULL);
}

static void end_child(GPid pid)
{
    kill(pid, SIGTERM);
    kill(pid, SIGCONT);
    waitpid(pid, NULL, 0);
}

void fullscreen_run(const char *const *argv)
{
    sigset_t signals, old_mask;
    sigemptyset(&signals);
    sigaddset(&signals, SIGCHLD);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGTERM);
    sigprocmask(SIG_BLOCK, &signals, &old_mask);
    GPid pid;
    for (bool is_running = spawn(argv, &pid); is_running && waitpid(pid, NULL, WNOHANG) == 0;) {
        int signal_number = sigwaitinfo(&signals, NULL);
        is_running = signal_number != SIGINT && signal_number != SIGTERM;
        if (!is_running) {
            end_child(pid);
            raise(signal_number);
        }
    }
    sigprocmask(SIG_SETMASK, &old_mask, NULL);
}

static gboolean on_exited(G_GNUC_UNUSED int fd, G_GNUC_UNUSED GIOCondition condition, void *data)
{
    FullscreenChild *child = data;
    child->watch = 0;
    child->on_closed(child->data);
    return G_SOURCE_REMOVE;
}

FullscreenChild *fullscreen_console(const Lead *lead, const char *team, void (*on_closed)(void *data),
                                    void *data)
{
    const char *argv[] = {arena_take(lead->arena, program_path("lead")), "console",
                          arena_printf(lead->arena, "--team=%s", team), NULL};
    FullscreenChild child = {.on_closed = on_closed, .data = data};
    if (!spawn(argv, &child.pid))
        return NULL;
    if ((child.pidfd = pidfd_open(child.pid, 0)) < 0) {
        end_child(child.pid);
        return NULL;
    }
    FullscreenChild *copy = g_memdup2(&child, sizeof child);
    copy->watch = g_unix_fd_add(copy->pidfd, G_IO_IN, on_exited, copy);
    return copy;
}

void fullscreen_end(FullscreenChild *child)
{
    g_clear_handle_id(&child->watch, g_source_remove);
    end_child(child->pid);
    close(child->pidfd);
    /* Keys that were meant for the child must not reach the shell. */
    if (fullscreen_is_possible())
        tcflush(STDIN_FILENO, TCIFLUSH);
    g_free(child);
}
