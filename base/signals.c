#include "base/signals.h"

#include <errno.h>
#include <glib-unix.h>
#include <signal.h>
#include <sys/signalfd.h>

typedef struct {
    int fd;
    void (*arrived)(void *data);
    void *data;
} Watch;

static gboolean on_readable(int fd, G_GNUC_UNUSED GIOCondition condition, void *data)
{
    Watch *watch = data;
    struct signalfd_siginfo info;
    if (read(fd, &info, sizeof info) == sizeof info)
        watch->arrived(watch->data);
    return G_SOURCE_CONTINUE;
}

static void watch_free(void *data)
{
    Watch *watch = data;
    close(watch->fd);
    g_free(watch);
}

guint signal_watch(int number, void (*arrived)(void *data), void *data)
{
    sigset_t signal_set;
    sigemptyset(&signal_set);
    sigaddset(&signal_set, number);
    sigprocmask(SIG_BLOCK, &signal_set, NULL);
    /* If SIGCHLD stayed ignored, as a parent can leave it, children would vanish without a status. */
    signal(number, SIG_DFL);

    Watch *watch = g_new(Watch, 1);
    *watch = (Watch){signalfd(-1, &signal_set, SFD_CLOEXEC | SFD_NONBLOCK), arrived, data};
    if (watch->fd < 0)
        g_error("cannot watch for signals: %s", g_strerror(errno));
    return g_unix_fd_add_full(G_PRIORITY_DEFAULT, watch->fd, G_IO_IN, on_readable, watch, watch_free);
}
