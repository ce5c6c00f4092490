#include "worker-shim/proxy/handshake.h"

#include <fcntl.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/error.h"
#include "base/fd_passing.h"
#include "base/files.h"
#include "client/builtin.h"
#include "schemas/types.h"

#define VARIABLES_FILE "proxy/variables.yaml"
#define TICKET_CHARS "0123456789abcdef-"

enum {
    TICKET_BYTES = 36,
    HANDSHAKE_FDS = sizeof(HandshakeFds) / sizeof(int),
    ANSWER_BYTES = 16384,
};

char *handshake_new_ticket(const char *proxy, GError **error)
{
    g_autofree char *ticket = g_uuid_string_random(), *path = g_strconcat(proxy, ".", ticket, NULL);
    g_auto(Descriptor) file = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (file >= 0)
        return g_steal_pointer(&ticket);
    error_set_errno(error, ERROR_FAILED, "cannot create %s", path);
    return NULL;
}

static void close_fds(const HandshakeFds *fds)
{
    descriptor_close(fds->pidfd);
    for (size_t i = 0; i < HANDSHAKE_SOCKETS; i++)
        descriptor_close(fds->sockets[i]);
}

/* One IPv6 socket serves IPv4 too, where the kernel has IPv6 at all. */
static int new_socket(void)
{
    int fd = socket(AF_INET6, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    return fd >= 0 ? fd : socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
}

static bool send_fds(int proxy, const char *ticket, GError **error)
{
    HandshakeFds fds = {.pidfd = (int)syscall(SYS_pidfd_open, getpid(), 0)};
    if (fds.pidfd < 0)
        return fail_errno(error, ERROR_FAILED, "the sandbox's network needs pidfd_open (Linux 5.3 or later)");
    for (size_t i = 0; i < HANDSHAKE_SOCKETS; i++)
        fds.sockets[i] = new_socket();
    bool sent = fds_send(proxy, ticket, strlen(ticket), &fds, HANDSHAKE_FDS) ||
                fail_errno(error, ERROR_FAILED, "cannot join the sandbox to its proxy");
    close_fds(&fds);
    return sent;
}

/* A line is NAME=VALUE, which sets a variable, or +NAME=WORDS, which appends to one. */
static char **apply_variable_line(char **environment, const char *line)
{
    bool appends = *line == '+';
    g_auto(GStrv) halves = g_strsplit(line + appends, "=", 2);
    if (g_strv_length(halves) != 2)
        return environment;
    const char *old_value = appends ? g_environ_getenv(environment, halves[0]) : NULL;
    g_autofree char *value = old_value ? g_strjoin(" ", old_value, halves[1], NULL) : g_strdup(halves[1]);
    return g_environ_setenv(environment, halves[0], value, TRUE);
}

bool handshake_join(char ***environment, GError **error)
{
    const char *ticket = g_environ_getenv(*environment, TICKET_VARIABLE);
    if (!ticket)
        return true;
    g_auto(Descriptor) proxy = socket_open(INSIDE_PROXY, false, error);
    if (proxy < 0 || !send_fds(proxy, ticket, error))
        return false;
    g_autofree char *answer = g_malloc0(ANSWER_BYTES + 1);
    if (TEMP_FAILURE_RETRY(recv(proxy, answer, ANSWER_BYTES, MSG_WAITALL)) <= 0)
        return fail(error, ERROR_FAILED, "the sandbox's proxy did not admit it; the host's log may say why");
    *environment = g_environ_unsetenv(*environment, TICKET_VARIABLE);
    g_auto(GStrv) lines = g_strsplit(answer, "\n", -1);
    for (char **line = lines; *line; line++)
        *environment = apply_variable_line(*environment, *line);
    return true;
}

void handshake_launch(char **argv, GError **error)
{
    g_auto(GStrv) environment = g_get_environ();
    if (!handshake_join(&environment, error))
        return;
    execvpe(argv[0], argv, environment);
    error_set_errno(error, ERROR_FAILED, "cannot run %s in the sandbox", argv[0]);
}

bool handshake_receive(int caller, const char *proxy, HandshakeFds *fds)
{
    g_autofree char *ticket = g_malloc0(TICKET_BYTES + 1);
    /* The ticket is peeked at first, so that no descriptor is received from a caller that has no ticket. */
    if (recv(caller, ticket, TICKET_BYTES, MSG_PEEK) != TICKET_BYTES ||
        strspn(ticket, TICKET_CHARS) != TICKET_BYTES)
        return false;
    g_autofree char *path = g_strconcat(proxy, ".", ticket, NULL);
    return unlink(path) == 0 && fds_receive(caller, ticket, TICKET_BYTES, fds, HANDSHAKE_FDS);
}

bool handshake_admit(int caller, int port, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    ProxyVariables variables = {0};
    if (!builtin_decode(&PROXY_VARIABLES_TYPE, VARIABLES_FILE, &variables, arena, error))
        return false;
    g_autoptr(GString) lines = g_string_new(NULL);
    LIST_EACH (pair, variables.set)
        g_string_append_printf(lines, "%s=%s\n", pair->name, pair->value);
    LIST_EACH (pair, variables.append)
        g_string_append_printf(lines, "+%s=%s\n", pair->name, pair->value);
    g_string_replace(lines, "{{port}}", arena_printf(arena, "%d", port), 0);
    return write_all(caller, lines->str, lines->len) ||
           fail_errno(error, ERROR_FAILED, "the sandbox has ended");
}
