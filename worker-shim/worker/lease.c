#include "worker-shim/worker/lease.h"

#include <errno.h>
#include <glib-unix.h>
#include <sys/timerfd.h>

#include "base/clock.h"

#define NANOSECONDS_PER_MS 1000000

struct LeaseWatch {
    Client *client;
    void (*changed)(void *data, bool is_valid);
    void *data;
    int fd;
    guint source;
    bool lapsed;
};

static bool is_valid(const LeaseWatch *watch)
{
    return client_lease_end(watch->client) > clock_boot();
}

/* The timer is relative, because libfaketime shifts an absolute time on every clock. */
static void arm_timer(const LeaseWatch *watch)
{
    int64_t remaining = MAX(client_lease_end(watch->client) - clock_boot(), 1);
    struct itimerspec expiry = {.it_value = {remaining / SECOND, remaining % SECOND * NANOSECONDS_PER_MS}};
    timerfd_settime(watch->fd, 0, &expiry, NULL);
}

static gboolean on_timer(int fd, G_GNUC_UNUSED GIOCondition condition, void *data)
{
    LeaseWatch *watch = data;
    uint64_t expirations;
    if (read(fd, &expirations, sizeof expirations) < 0)
        return G_SOURCE_CONTINUE;
    watch->lapsed = !is_valid(watch);
    if (watch->lapsed)
        watch->changed(watch->data, false);
    else
        arm_timer(watch);
    return G_SOURCE_CONTINUE;
}

static void on_renewed(void *data)
{
    LeaseWatch *watch = data;
    if (!watch->lapsed || !is_valid(watch))
        return;
    watch->lapsed = false;
    arm_timer(watch);
    watch->changed(watch->data, true);
}

LeaseWatch *lease_watch_new(Client *client, int64_t length, void (*changed)(void *data, bool is_valid),
                            void *data)
{
    LeaseWatch *watch = g_new(LeaseWatch, 1);
    *watch = (LeaseWatch){client, changed, data, timerfd_create(CLOCK_BOOTTIME, TFD_CLOEXEC | TFD_NONBLOCK),
                          0,      false};
    if (watch->fd < 0)
        g_error("cannot make a timer: %s", g_strerror(errno));
    watch->source = g_unix_fd_add_full(G_PRIORITY_HIGH, watch->fd, G_IO_IN, on_timer, watch, NULL);
    client_keep_lease(client, length, on_renewed, watch);
    arm_timer(watch);
    return watch;
}

void lease_watch_free(LeaseWatch *watch)
{
    g_source_remove(watch->source);
    close(watch->fd);
    g_free(watch);
}
