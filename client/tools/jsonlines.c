#include "client/tools/jsonlines.h"

#include <errno.h>
#include <glib-unix.h>
#include <string.h>
#include <sys/socket.h>

#include "base/error.h"
#include "base/files.h"

/* Matches an escaped NUL or half of a surrogate pair. Whole pairs and all other escapes are skipped. */
#define INVALID_ESCAPES                                                                                      \
    "(?:\\\\u[dD][89abAB]..\\\\u[dD][c-fC-F]..|\\\\[^u])(*SKIP)(*FAIL)|\\\\u(?:0000|[dD][89a-fA-F]..)"

enum {
    READ_BYTES = 65536,
    /* This leaves room for a few texts of the largest size, with every character escaped. */
    MAX_LINE_BYTES = 64 << 20,
};

struct JsonLines {
    JsonLinesListener listener;
    int fd;
    guint source;
    GIOCondition watched;
    GString *input, *output;
    size_t written;
    bool is_skipping_long_line, closed;
};

static gboolean on_ready(int fd, GIOCondition condition, void *data);

/*
 * Nothing is read while output waits, so a peer that does not read cannot make replies pile up. An agent is
 * read even then, because it may not read until it has finished writing.
 */
static void update_watch(JsonLines *lines)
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
    update_watch(lines);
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

/*
 * Jansson refuses a NUL, which a command's output may hold, and half a character, which truncation can leave.
 */
static json_t *parse_with_invalid_escapes(const char *valid)
{
    g_autoptr(GRegex) escapes = g_regex_new(INVALID_ESCAPES, G_REGEX_RAW, 0, NULL);
    g_autofree char *repaired = g_regex_replace_literal(escapes, valid, -1, 0, "\\ufffd", 0, NULL);
    return repaired ? json_loads(repaired, 0, NULL) : NULL;
}

static void handle_line(JsonLines *lines, const char *line, size_t size)
{
    const JsonLinesListener *listener = &lines->listener;
    g_autoptr(GError) error = NULL;
    if (lines->is_skipping_long_line) {
        lines->is_skipping_long_line = false;
        error_set(&error, ERROR_LIMIT, "a line is over the limit of %d MiB", MAX_LINE_BYTES >> 20);
        listener->garbled(listener->data, "", error);
        return;
    }
    if (strspn(line, " \t\r") >= size)
        return;
    g_autoptr(json_t) message = json_parse(line, size, &error);
    g_autofree char *valid = message ? NULL : g_utf8_make_valid(line, (gssize)size);
    if (!message && listener->is_agent)
        message = parse_with_invalid_escapes(valid);
    if (message)
        listener->received(listener->data, message);
    else
        listener->garbled(listener->data, valid, error);
}

static bool read_some(JsonLines *lines)
{
    GString *input = lines->input;
    size_t scan_from = input->len, start = 0;
    g_string_set_size(input, scan_from + READ_BYTES);
    ssize_t size = lines->fd == STDIN_FILENO
                       ? read(lines->fd, input->str + scan_from, READ_BYTES)
                       : recv(lines->fd, input->str + scan_from, READ_BYTES, MSG_DONTWAIT);
    bool is_open = size > 0 || (size < 0 && (errno == EAGAIN || errno == EINTR));
    g_string_truncate(input, scan_from + (size_t)MAX(size, 0));
    for (const char *end; (end = memchr(input->str + scan_from, '\n', input->len - scan_from));
         scan_from = start) {
        handle_line(lines, input->str + start, (size_t)(end - input->str) - start);
        start = (size_t)(end - input->str) + 1;
    }
    if (start)
        g_string_erase(input, 0, (gssize)start);
    if (input->len <= MAX_LINE_BYTES)
        return is_open;
    g_string_truncate(input, 0);
    lines->is_skipping_long_line = true;
    return is_open && lines->listener.is_agent;
}

/* An incomplete JSON message is dropped, but an agent's final line of text may lack only its line end. */
static void report_unterminated_line(JsonLines *lines)
{
    g_autofree char *last_line = g_strstrip(g_utf8_make_valid(lines->input->str, (gssize)lines->input->len));
    if (!lines->listener.is_agent || lines->is_skipping_long_line || !*last_line || *last_line == '{')
        return;
    g_autoptr(GError) error = NULL;
    error_set(&error, ERROR_INVALID, "the last line has no end");
    lines->listener.garbled(lines->listener.data, last_line, error);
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
        report_unterminated_line(lines);
        lines->listener.closed(lines->listener.data);
    }
    return G_SOURCE_CONTINUE;
}

JsonLines *json_lines_new(int fd, const JsonLinesListener *listener)
{
    JsonLines *lines = g_new(JsonLines, 1);
    *lines = (JsonLines){
        .listener = *listener, .fd = fd, .input = g_string_new(NULL), .output = g_string_new(NULL)};
    update_watch(lines);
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
