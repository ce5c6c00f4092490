#include "worker-shim/exec/pane_terminal.h"

#include <errno.h>
#include <fcntl.h>
#include <glib-unix.h>

#include "base/text.h"

enum {
    MAX_BACKLOG_BYTES = 4 << 20,
};

struct PaneTerminal {
    int fd;
    GString *backlog;
    guint source;
    bool mid_line;
};

PaneTerminal *pane_terminal_open(void)
{
    const char *path = g_getenv(PANE_TERMINAL_VARIABLE);
    int fd = path ? open(path, O_WRONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC) : -1;
    g_unsetenv(PANE_TERMINAL_VARIABLE);
    return fd < 0 ? NULL
                  : g_memdup2(&(PaneTerminal){.fd = fd, .backlog = g_string_new(NULL)}, sizeof(PaneTerminal));
}

void pane_terminal_close(PaneTerminal *terminal)
{
    if (!terminal)
        return;
    g_clear_handle_id(&terminal->source, g_source_remove);
    g_string_free(terminal->backlog, TRUE);
    close(terminal->fd);
    g_free(terminal);
}

static gboolean on_writable(int fd, G_GNUC_UNUSED GIOCondition condition, void *data)
{
    PaneTerminal *terminal = data;
    ssize_t size = write(fd, terminal->backlog->str, terminal->backlog->len);
    if (size >= 0 || errno != EAGAIN)
        g_string_erase(terminal->backlog, 0, size >= 0 ? size : -1);
    if (terminal->backlog->len)
        return G_SOURCE_CONTINUE;
    terminal->source = 0;
    return G_SOURCE_REMOVE;
}

void pane_terminal_show(PaneTerminal *terminal, EntryKind kind, const char *text)
{
    if (!terminal || text_is_empty(text) || terminal->backlog->len > MAX_BACKLOG_BYTES)
        return;
    GString *backlog = terminal->backlog;
    g_autofree char *sanitized = text_for_terminal(text);
    if (kind == ENTRY_OUTPUT) {
        g_string_append(backlog, sanitized);
    } else {
        g_autofree char *quoted = text_quote(sanitized, kind == ENTRY_PROMPT ? "> " : "-- ");
        g_string_append_printf(backlog, "%s\033[2m%s\033[m\n", terminal->mid_line ? "\n" : "",
                               g_strchomp(quoted));
    }
    terminal->mid_line = backlog->str[backlog->len - 1] != '\n';
    if (!terminal->source)
        terminal->source = g_unix_fd_add(terminal->fd, G_IO_OUT | G_IO_HUP, on_writable, terminal);
}
