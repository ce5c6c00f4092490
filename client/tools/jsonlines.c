#include "client/tools/jsonlines.h"

#include <errno.h>
#include <glib-unix.h>
#include <string.h>
#include <sys/socket.h>

#include "base/error.h"
#include "base/files.h"

/* A whole surrogate pair or any other escape, which is kept; or else a NUL or half a pair, which is not. */
#define ESCAPES                                                                                              \
    "(?:\\\\u[dD][89abAB]..\\\\u[dD][c-fC-F]..|\\\\[^u])(*SKIP)(*FAIL)|\\\\u(?:0000|[dD][89a-fA-F]..)"

enum {
    READ_BYTES = 65536,
    /* Room for a few texts of the largest size, with every character escaped. */
    LINE_BYTES = 64 << 20,
};

struct JsonLines {
    JsonLinesListener listener;
    int fd;
    guint source;
    GIOCondition watched;
    GString *input, *output;
    size_t written;
    bool skipping, closed;
};

static gboolean on_ready(int fd, GIOCondition condition, void *data);

/* Nothing is read while output waits, so a peer that does not read cannot make it pile up. */
static void watch(JsonLines *lines)
{
    GIOCondition wanted = lines->output->len ? G_IO_OUT : G_IO_IN;
    if (lines->listener.is_agent)
        wanted |= G_IO_IN;
    if (lines->watched == wanted || lines->closed)
        return;
    g_clear_handle_id(&lines->source, g_source_remove);
    lines->watched = wanted;
    lines->source = g_unix_fd_add(lines->fd, wanted | G_IO_HUP | G_IO_ERR, on_ready, lines);
}

static void write_some(JsonLines *lines)
{
    GString *output = lines->output;
    ssize_t size = send(lines->fd, output->str + lines->written, output->len - lines->written,
                        MSG_NOSIGNAL | MSG_DONTWAIT);
    lines->written += (size_t)MAX(size, 0);
    /* If the peer is gone, the next read says so. */
    if (lines->written == output->len || (size < 0 && errno != EAGAIN && errno != EINTR)) {
        g_string_truncate(output, 0);
        lines->written = 0;
    }
    watch(lines);
}

void json_lines_send(JsonLines *lines, json_t *message)
{
    g_autofree char *line = json_print(message, false);
    json_decref(message);
    g_string_append_c(g_string_append(lines->output, line), '\n');
    if (lines->fd != STDIN_FILENO) {
        write_some(lines);
        return;
    }
    write_all(STDOUT_FILENO, lines->output->str, lines->output->len);
    g_string_truncate(lines->output, 0);
}

/* A command's output may hold a NUL, and one that was cut short half a character. */
static json_t *parse_mended(const char *valid)
{
    g_autoptr(GRegex) escapes = g_regex_new(ESCAPES, G_REGEX_RAW, 0, NULL);
    g_autofree char *mended = g_regex_replace_literal(escapes, valid, -1, 0, "\\ufffd", 0, NULL);
    return mended ? json_loads(mended, 0, NULL) : NULL;
}

static void take_line(JsonLines *lines, const char *line, size_t size)
{
    const JsonLinesListener *listener = &lines->listener;
    g_autoptr(GError) error = NULL;
    if (lines->skipping) {
        lines->skipping = false;
        error_set(&error, ERROR_LIMIT, "a line is over the limit of %d MiB", LINE_BYTES >> 20);
        listener->garbled(listener->data, "", error);
        return;
    }
    if (strspn(line, " \t\r") >= size)
        return;
    g_autoptr(json_t) message = json_parse(line, size, &error);
    g_autofree char *valid = message ? NULL : g_utf8_make_valid(line, (gssize)size);
    if (!message && listener->is_agent)
        message = parse_mended(valid);
    if (message)
        listener->received(listener->data, message);
    else
        listener->garbled(listener->data, valid, error);
}

static bool read_some(JsonLines *lines)
{
    GString *input = lines->input;
    size_t old = input->len, start = 0;
    g_string_set_size(input, old + READ_BYTES);
    ssize_t size = lines->fd == STDIN_FILENO ? read(lines->fd, input->str + old, READ_BYTES)
                                             : recv(lines->fd, input->str + old, READ_BYTES, MSG_DONTWAIT);
    bool open = size > 0 || (size < 0 && (errno == EAGAIN || errno == EINTR));
    g_string_truncate(input, old + (size_t)MAX(size, 0));
    for (const char *end; (end = memchr(input->str + old, '\n', input->len - old)); old = start) {
        take_line(lines, input->str + start, (size_t)(end - input->str) - start);
        start = (size_t)(end - input->str) + 1;
    }
    if (start)
        g_string_erase(input, 0, (gssize)start);
    if (input->len <= LINE_BYTES)
        return open;
    g_string_truncate(input, 0);
    lines->skipping = true;
    return open && lines->listener.is_agent;
}

/* Half a message is dropped, but an agent's last words may lack only their line end. */
static void take_last_words(JsonLines *lines)
{
    g_autofree char *words = g_strstrip(g_utf8_make_valid(lines->input->str, (gssize)lines->input->len));
    if (!lines->listener.is_agent || lines->skipping || !*words || *words == '{')
        return;
    g_autoptr(GError) error = NULL;
    error_set(&error, ERROR_INVALID, "the last line has no end");
    lines->listener.garbled(lines->listener.data, words, error);
}

static gboolean on_ready(G_GNUC_UNUSED int fd, G_GNUC_UNUSED GIOCondition condition, void *data)
{
    JsonLines *lines = data;
    bool may_read = lines->watched & G_IO_IN;
    if (lines->output->len)
        write_some(lines);
    if (may_read && !read_some(lines)) {
        g_clear_handle_id(&lines->source, g_source_remove);
        lines->closed = true;
        take_last_words(lines);
        lines->listener.closed(lines->listener.data);
    }
    return G_SOURCE_CONTINUE;
}

JsonLines *json_lines_new(int fd, const JsonLinesListener *listener)
{
    JsonLines *lines = g_new(JsonLines, 1);
    *lines = (JsonLines){
        .listener = *listener, .fd = fd, .input = g_string_new(NULL), .output = g_string_new(NULL)};
    watch(lines);
    return lines;
}

void json_lines_free(JsonLines *lines)
{
    g_clear_handle_id(&lines->source, g_source_remove);
    close(lines->fd);
    g_string_free(lines->input, TRUE);
    g_string_free(lines->output, TRUE);
    g_free(lines);
}
