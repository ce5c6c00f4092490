#include "worker-shim/proxy/flow.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "worker-shim/proxy/http.h"

enum {
    PIPE_BYTES = 512 << 10,
    MAX_HEAD_BYTES = 64 << 10,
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
    text_free(&flow->queued_text);
    text_free(&flow->gathered);
}

void flow_put(Flow *flow, const char *text)
{
    g_assert(!flow->piped);
    flow->queued_text = flow->queued_text ? g_string_append(flow->queued_text, text) : g_string_new(text);
}

bool flow_has_output(const Flow *flow)
{
    return flow->queued_text || flow->piped;
}

FlowResult flow_write(Flow *flow, int to)
{
    ssize_t count = flow->queued_text ? send(to, flow->queued_text->str, flow->queued_text->len, MSG_NOSIGNAL)
                                      : splice(flow->pipe[0], NULL, to, NULL, flow->piped, SPLICE_F_NONBLOCK);
    if (count > 0 && !flow->queued_text)
        flow->piped -= (size_t)count;
    else if (count > 0 && !g_string_erase(flow->queued_text, 0, count)->len)
        text_free(&flow->queued_text);
    return result_of(count);
}

FlowResult flow_read_to_pipe(Flow *flow, int from, int64_t *left)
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

FlowResult flow_read_text(Flow *flow, int from, bool is_head, GString **complete_text)
{
    GString *text = flow->gathered = flow->gathered ? flow->gathered : g_string_new(NULL);
    size_t old_size = text->len;
    if (old_size >= MAX_HEAD_BYTES)
        return FLOW_FAILED;
    ssize_t count =
        recv(from, g_string_set_size(text, old_size + PEEK_BYTES)->str + old_size, PEEK_BYTES, MSG_PEEK);
    /* The search starts two bytes back, because the head's empty line may be split between two reads. */
    size_t peeked_size = old_size + (size_t)MAX(count, 0),
           search_from = old_size - MIN(old_size, strlen("\n\r"));
    size_t end = (is_head ? http_head_size : line_size)(text->str + search_from, peeked_size - search_from);
    if (count > 0)
        count = recv(from, text->str + old_size, (end ? search_from + end : peeked_size) - old_size, 0);
    FlowResult result = result_of(count);
    g_string_truncate(text, old_size + (size_t)MAX(count, 0));
    if (end && text->len == search_from + end)
        *complete_text = g_steal_pointer(&flow->gathered);
    return result;
}

FlowResult flow_discard(int from)
{
    g_autofree char *bytes = g_malloc(PEEK_BYTES);
    return result_of(recv(from, bytes, PEEK_BYTES, 0));
}
