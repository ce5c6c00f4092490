#include "worker-shim/mcp.h"

#include <errno.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/error.h"
#include "base/files.h"
#include "base/text.h"
#include "worker-shim/sandbox/sandbox.h"

enum {
    CHUNK_BYTES = 65536,
};

/* Buffers what the agent has written. The shim stops reading while it has an answer to send, so the relay
 * must not block on sending these bytes. */
typedef struct {
    char *bytes;
    size_t size, sent;
    bool ended;
} Requests;

static void read_requests(Requests *requests, int tools_fd)
{
    ssize_t size = TEMP_FAILURE_RETRY(read(STDIN_FILENO, requests->bytes, CHUNK_BYTES));
    requests->size = (size_t)MAX(size, 0);
    requests->sent = 0;
    requests->ended = size == 0 || (size < 0 && errno != EAGAIN);
    if (requests->ended)
        shutdown(tools_fd, SHUT_WR);
}

static void send_requests(Requests *requests, int tools_fd)
{
    ssize_t size = send(tools_fd, requests->bytes + requests->sent, requests->size - requests->sent,
                        MSG_NOSIGNAL | MSG_DONTWAIT);
    requests->sent += (size_t)MAX(size, 0);
}

bool mcp_relay(GError **error)
{
    const char *path = g_getenv(TOOLS_VARIABLE);
    if (text_is_empty(path))
        return fail(error, ERROR_INVALID, "this is for a worker's agent; elsewhere, use `lead mcp`");
    g_auto(Descriptor) tools_fd = socket_open(path, false, error);
    if (tools_fd < 0)
        return false;
    g_autofree char *request_buffer = g_malloc(CHUNK_BYTES), *response_buffer = g_malloc(CHUNK_BYTES);
    Requests requests = {.bytes = request_buffer};
    for (;;) {
        bool has_unsent = requests.sent < requests.size;
        struct pollfd poll_fds[] = {{has_unsent || requests.ended ? -1 : STDIN_FILENO, POLLIN, 0},
                                    {tools_fd, has_unsent ? POLLIN | POLLOUT : POLLIN, 0}};
        if (TEMP_FAILURE_RETRY(poll(poll_fds, G_N_ELEMENTS(poll_fds), -1)) < 0)
            return fail_errno(error, ERROR_FAILED, "cannot wait for input");
        if (poll_fds[0].revents)
            read_requests(&requests, tools_fd);
        if (poll_fds[1].revents & POLLOUT)
            send_requests(&requests, tools_fd);
        if (!(poll_fds[1].revents & ~POLLOUT))
            continue;
        ssize_t size = TEMP_FAILURE_RETRY(read(tools_fd, response_buffer, CHUNK_BYTES));
        if (size <= 0)
            return requests.ended || fail(error, ERROR_UNREACHABLE, "the worker has ended");
        if (!write_all(STDOUT_FILENO, response_buffer, (size_t)size))
            return fail_errno(error, ERROR_FAILED, "cannot write to the agent");
    }
}
