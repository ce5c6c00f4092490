/* Tasks from beanstalkd: `reserve`, then `delete`. */
#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/files.h"
#include "tests/bench/load/claims.h"

#define END "\r\n"
#define RESERVED "RESERVED "

enum {
    READ_BYTES = 4096,
};

typedef struct {
    Claimant *claimant;
    int fd;
    Watch watch;
    GString *unread;
} Connection;

static void say(Connection *connection, const char *commands)
{
    if (!write_all(connection->fd, commands, strlen(commands)))
        give_up("cannot write to beanstalkd: %s", g_strerror(errno));
}

/* Returns the size of the first reply, or 0 if it has not all come. */
static size_t take_reply(Connection *connection)
{
    char *reply = connection->unread->str, *end = strstr(reply, END), *rest;
    if (!end)
        return 0;
    size_t size = (size_t)(end - reply) + strlen(END);
    if (g_str_has_prefix(reply, "DELETED")) {
        claimant_completed(connection->claimant);
        return size;
    }
    if (!g_str_has_prefix(reply, RESERVED))
        give_up("beanstalkd refused: %s", reply);
    int64_t job = g_ascii_strtoll(reply + strlen(RESERVED), &rest, 10);
    size_t body_size = g_ascii_strtoull(rest, NULL, 10);
    size += body_size + strlen(END);
    if (size > connection->unread->len)
        return 0;
    if (claimant_take(connection->claimant, job, body_size)) {
        g_autofree char *commands = g_strdup_printf("delete %" G_GINT64_FORMAT END "reserve" END, job);
        say(connection, commands);
    }
    return size;
}

static void on_readable(void *data)
{
    Connection *connection = data;
    GString *unread = connection->unread;
    size_t had = unread->len;
    ssize_t got = read(connection->fd, g_string_set_size(unread, had + READ_BYTES)->str + had, READ_BYTES);
    if (got <= 0)
        give_up("beanstalkd has dropped a connection");
    g_string_truncate(unread, had + (size_t)got);
    for (size_t size; (size = take_reply(connection));)
        g_string_erase(unread, 0, (gssize)size);
}

static void *open_connection(Loop *loop, Claimant *claimant, G_GNUC_UNUSED int number)
{
    Connection *connection = g_new(Connection, 1);
    *connection = (Connection){
        claimant, socket(AF_UNIX, SOCK_STREAM, 0), {on_readable, connection}, g_string_new(NULL)};
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    g_strlcpy(address.sun_path, loop->address, sizeof address.sun_path);
    if (connection->fd < 0 || connect(connection->fd, (struct sockaddr *)&address, sizeof address) != 0)
        give_up("cannot connect to beanstalkd at %s: %s", loop->address, g_strerror(errno));
    loop_watch(loop, connection->fd, &connection->watch);
    return connection;
}

static void ask(void *connection)
{
    say(connection, "reserve" END);
}

static void close_connection(void *data)
{
    Connection *connection = data;
    close(connection->fd);
    g_string_free(connection->unread, TRUE);
    g_free(connection);
}

const Dispenser BEANSTALKD_DISPENSER = {open_connection, ask, close_connection};
