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

/* What the agent has written. The shim stops reading while it has an answer to send, so this cannot block. */
typedef struct {
    char *bytes;
    size_t size, sent;
    bool ended;
} Requests;

static void take_requests(Requests *requests, int tools)
{
    ssize_t size = TEMP_FAILURE_RETRY(read(STDIN_FILENO, requests->bytes, CHUNK_BYTES));
    requests->size = (size_t)MAX(size, 0);
    requests->sent = 0;
    requests->ended = size == 0 || (size < 0 && errno != EAGAIN);
    if (requests->ended)
        shutdown(tools, SHUT_WR);
}

static void pass_requests(Requests *requests, int tools)
{
    ssize_t size = send(tools, requests->bytes + requests->sent, requests->size - requests->sent,
                        MSG_NOSIGNAL | MSG_DONTWAIT);
    requests->sent += (size_t)MAX(size, 0);
}

bool mcp_relay(GError **error)
{
    const char *path = g_getenv(TOOLS_VARIABLE);
    if (text_is_empty(path))
        return fail(error, ERROR_INVALID, "this is for a worker's agent; elsewhere, use `lead mcp`");
    g_auto(Descriptor) tools = socket_open(path, false, error);
    if (tools < 0)
        return false;
    g_autofree char *asked = g_malloc(CHUNK_BYTES), *answered = g_malloc(CHUNK_BYTES);
    Requests requests = {.bytes = asked};
    for (;;) {
        bool waiting = requests.sent < requests.size;
        struct pollfd ends[] = {{waiting || requests.ended ? -1 : STDIN_FILENO, POLLIN, 0},
                                {tools, waiting ? POLLIN | POLLOUT : POLLIN, 0}};
        if (TEMP_FAILURE_RETRY(poll(ends, G_N_ELEMENTS(ends), -1)) < 0)
            return fail_errno(error, ERROR_FAILED, "cannot wait for input");
        if (ends[0].revents)
            take_requests(&requests, tools);
        if (ends[1].revents & POLLOUT)
            pass_requests(&requests, tools);
        if (!(ends[1].revents & ~POLLOUT))
            continue;
        ssize_t size = TEMP_FAILURE_RETRY(read(tools, answered, CHUNK_BYTES));
        if (size <= 0)
            return requests.ended || fail(error, ERROR_UNREACHABLE, "the worker has ended");
        if (!write_all(STDOUT_FILENO, answered, (size_t)size))
            return fail_errno(error, ERROR_FAILED, "cannot write to the agent");
    }
}
