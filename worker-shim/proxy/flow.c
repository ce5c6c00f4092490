#include "worker-shim/proxy/flow.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "worker-shim/proxy/http.h"

enum {
    PIPE_BYTES = 512 << 10,
    HEAD_BYTES = 64 << 10,
    PEEK_BYTES = 4096,
};

static FlowResult result_of(ssize_t count)
{
    if (count < 0)
        return errno == EAGAIN || errno == EINTR ? FLOW_BLOCKED : FLOW_FAILED;
    return count ? FLOW_MOVED : FLOW_ENDED;
}

static void text_free(GString **text)
{
    if (*text)
        g_string_free(g_steal_pointer(text), TRUE);
}

void flow_release_pipe(Flow *flow)
{
    if (!flow->has_pipe || flow->piped)
        return;
    close(flow->pipe[0]);
    close(flow->pipe[1]);
    flow->has_pipe = false;
}

void flow_clear(Flow *flow)
{
    flow->piped = 0;
    flow_release_pipe(flow);
    text_free(&flow->own);
    text_free(&flow->gathered);
}

void flow_put(Flow *flow, const char *text)
{
    g_assert(!flow->piped);
    flow->own = flow->own ? g_string_append(flow->own, text) : g_string_new(text);
}

bool flow_has_output(const Flow *flow)
{
    return flow->own || flow->piped;
}

FlowResult flow_write(Flow *flow, int to)
{
    ssize_t count = flow->own ? send(to, flow->own->str, flow->own->len, MSG_NOSIGNAL)
                              : splice(flow->pipe[0], NULL, to, NULL, flow->piped, SPLICE_F_NONBLOCK);
    if (count > 0 && !flow->own)
        flow->piped -= (size_t)count;
    else if (count > 0 && !g_string_erase(flow->own, 0, count)->len)
        text_free(&flow->own);
    return result_of(count);
}

FlowResult flow_take(Flow *flow, int from, int64_t *left)
{
    if (!flow->has_pipe) {
        if (pipe2(flow->pipe, O_CLOEXEC | O_NONBLOCK) != 0)
            return FLOW_FAILED;
        flow->has_pipe = true;
        fcntl(flow->pipe[0], F_SETPIPE_SZ, PIPE_BYTES);
    }
    ssize_t count =
        splice(from, NULL, flow->pipe[1], NULL, (size_t)MIN(*left, PIPE_BYTES), SPLICE_F_NONBLOCK);
    if (count > 0) {
        flow->piped = (size_t)count;
        *left -= *left == FLOW_UNLIMITED ? 0 : count;
    }
    return result_of(count);
}

static size_t line_size(const char *bytes, size_t size)
{
    const char *end = memchr(bytes, '\n', size);
    return end ? (size_t)(end - bytes) + 1 : 0;
}

FlowResult flow_gather(Flow *flow, int from, bool is_head, GString **whole)
{
    GString *text = flow->gathered = flow->gathered ? flow->gathered : g_string_new(NULL);
    size_t had = text->len;
    if (had >= HEAD_BYTES)
        return FLOW_FAILED;
    ssize_t count = recv(from, g_string_set_size(text, had + PEEK_BYTES)->str + had, PEEK_BYTES, MSG_PEEK);
    size_t seen = had + (size_t)MAX(count, 0), searched = had - MIN(had, strlen("\n\r"));
    size_t end = (is_head ? http_head_size : line_size)(text->str + searched, seen - searched);
    if (count > 0)
        count = recv(from, text->str + had, (end ? searched + end : seen) - had, 0);
    FlowResult result = result_of(count);
    g_string_truncate(text, had + (size_t)MAX(count, 0));
    if (end && text->len == searched + end)
        *whole = g_steal_pointer(&flow->gathered);
    return result;
}

FlowResult flow_discard(int from)
{
    g_autofree char *bytes = g_malloc(PEEK_BYTES);
    return result_of(recv(from, bytes, PEEK_BYTES, 0));
}
