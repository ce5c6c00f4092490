#include "worker-shim/enclosure/monitor.h"

#include <errno.h>
#include <fcntl.h>
#include <glib-unix.h>

#include "base/text.h"

enum {
    BACKLOG_BYTES = 4 << 20,
};

struct Monitor {
    int fd;
    GString *backlog;
    guint source;
    bool mid_line;
};

Monitor *monitor_open(void)
{
    const char *path = g_getenv(MONITOR_VARIABLE);
    int fd = path ? open(path, O_WRONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC) : -1;
    g_unsetenv(MONITOR_VARIABLE);
    return fd < 0 ? NULL : g_memdup2(&(Monitor){.fd = fd, .backlog = g_string_new(NULL)}, sizeof(Monitor));
}

void monitor_close(Monitor *monitor)
{
    if (!monitor)
        return;
    g_clear_handle_id(&monitor->source, g_source_remove);
    g_string_free(monitor->backlog, TRUE);
    close(monitor->fd);
    g_free(monitor);
}

static gboolean on_writable(int fd, G_GNUC_UNUSED GIOCondition condition, void *data)
{
    Monitor *monitor = data;
    ssize_t size = write(fd, monitor->backlog->str, monitor->backlog->len);
    if (size >= 0 || errno != EAGAIN)
        g_string_erase(monitor->backlog, 0, size >= 0 ? size : -1);
    if (monitor->backlog->len)
        return G_SOURCE_CONTINUE;
    monitor->source = 0;
    return G_SOURCE_REMOVE;
}

void monitor_show(Monitor *monitor, EntryKind kind, const char *text)
{
    if (!monitor || text_is_empty(text) || monitor->backlog->len > BACKLOG_BYTES)
        return;
    GString *backlog = monitor->backlog;
    g_autofree char *harmless = text_for_terminal(text);
    if (kind == ENTRY_OUTPUT) {
        g_string_append(backlog, harmless);
    } else {
        g_autofree char *quoted = text_quote(harmless, kind == ENTRY_PROMPT ? "> " : "-- ");
        g_string_append_printf(backlog, "%s\033[2m%s\033[m\n", monitor->mid_line ? "\n" : "",
                               g_strchomp(quoted));
    }
    monitor->mid_line = backlog->str[backlog->len - 1] != '\n';
    if (!monitor->source)
        monitor->source = g_unix_fd_add(monitor->fd, G_IO_OUT | G_IO_HUP, on_writable, monitor);
}
