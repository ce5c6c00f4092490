#include "worker-shim/proxy/http.h"

#include <inttypes.h>
#include <string.h>

#define TOKEN_CHARS G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "!#$%&'*+-.^_`|~"
#define SCHEME "http://"
#define CONNECTION_CLOSE "Connection: close\r\n\r\n"

enum {
    DECIMAL = 10,
    HEXADECIMAL = 16,
    MAX_HEX_DIGITS = 15,
    STATUS_DIGITS = 3,
    REQUEST_LINE_WORDS = 3,
};

/* These fields concern a single connection, so a proxy must not pass them on. */
static const char *const HOP_FIELDS[] = {
    "connection", "keep-alive", "proxy-connection", "upgrade", "te", "proxy-authorization", NULL};

size_t http_head_size(const char *bytes, size_t size)
{
    const char *crlf_end = memmem(bytes, size, "\n\r\n", strlen("\n\r\n")),
               *lf_end = memmem(bytes, size, "\n\n", 2);
    if (lf_end && (!crlf_end || lf_end < crlf_end))
        return (size_t)(lf_end - bytes) + 2;
    return crlf_end ? (size_t)(crlf_end - bytes) + strlen("\n\r\n") : 0;
}

/* The lines before the first empty one, without their line ends. */
static TextList split_head_lines(const char *head, Arena *arena)
{
    TextList lines = {0};
    for (const char *end; (end = strchr(head, '\n')); head = end + 1) {
        size_t size = (size_t)(end - head) - (end > head && end[-1] == '\r');
        if (!size)
            break;
        *LIST_PUSH(arena, &lines) = arena_copy(arena, head, size);
    }
    return lines;
}

static bool has_control_char(const char *line)
{
    for (; *line; line++)
        if (g_ascii_iscntrl(*line) && *line != '\t')
            return true;
    return false;
}

/* The field's name in lower case, or NULL if the line is not a field. */
static const char *field_name(const char *line, Arena *arena)
{
    size_t size = strspn(line, TOKEN_CHARS);
    return size && line[size] == ':' ? arena_take(arena, g_ascii_strdown(line, (gssize)size)) : NULL;
}

static bool parse_target(const char *target, HttpRequest *request, Arena *arena)
{
    if (request->is_tunnel) {
        request->authority = target;
        return host_port_parse(target, false, &request->target, arena) && request->target.port;
    }
    if (g_ascii_strncasecmp(target, SCHEME, strlen(SCHEME)) != 0)
        return false;
    target += strlen(SCHEME);
    size_t size = strcspn(target, "/?");
    request->authority = arena_copy(arena, target, size);
    request->path = arena_printf(arena, "%s%s", target[size] == '/' ? "" : "/", target + size);
    if (!host_port_parse(request->authority, false, &request->target, arena))
        return false;
    request->target.port = request->target.port ? request->target.port : HTTP_PORT;
    return true;
}

static bool parse_request_line(const char *line, HttpRequest *request, Arena *arena)
{
    g_auto(GStrv) words = g_strsplit(line, " ", REQUEST_LINE_WORDS);
    if (g_strv_length(words) != REQUEST_LINE_WORDS || has_control_char(line) || strchr(line, '\t'))
        return false;
    request->method = arena_text(arena, words[0]);
    request->version = arena_text(arena, words[2]);
    request->is_tunnel = g_str_equal(words[0], "CONNECT");
    return *words[0] && !words[0][strspn(words[0], TOKEN_CHARS)] &&
           (g_str_equal(words[2], "HTTP/1.1") || g_str_equal(words[2], "HTTP/1.0")) &&
           parse_target(arena_text(arena, words[1]), request, arena);
}

/* Returns the field as it is passed on, or NULL. */
static const char *parse_framing(const char *name, const char *value, HttpRequest *request, Arena *arena)
{
    if (g_str_equal(name, "transfer-encoding")) {
        request->body_size = HTTP_CHUNKED;
        bool is_known =
            g_ascii_strcasecmp(value, "chunked") == 0 && g_str_equal(request->version, "HTTP/1.1");
        return is_known ? "Transfer-Encoding: chunked" : NULL;
    }
    guint64 size;
    if (!g_ascii_string_to_unsigned(value, DECIMAL, 0, G_MAXINT64, &size, NULL))
        return NULL;
    request->body_size = (int64_t)size;
    return arena_printf(arena, "Content-Length: %" PRId64, request->body_size);
}

bool http_request_parse(const char *head, size_t size, HttpRequest *request, Arena *arena)
{
    *request = (HttpRequest){0};
    TextList lines = split_head_lines(arena_copy(arena, head, size), arena);
    if (memchr(head, '\0', size) || !lines.len || !parse_request_line(lines.items[0], request, arena))
        return false;
    g_autoptr(GString) fields = g_string_new(NULL);
    bool is_framed = false;
    for (size_t i = 1; i < lines.len; i++) {
        const char *line = lines.items[i], *name = field_name(line, arena);
        if (!name || has_control_char(line))
            return false;
        if (g_str_equal(name, "content-length") || g_str_equal(name, "transfer-encoding")) {
            line =
                parse_framing(name, g_strstrip(arena_text(arena, line + strlen(name) + 1)), request, arena);
            if (!line || is_framed)
                return false;
            is_framed = true;
        }
        /* The Host field is rewritten from the URL, because the URL's host is the one that was checked. */
        if (!g_strv_contains(HOP_FIELDS, name) && !g_str_equal(name, "host"))
            g_string_append_printf(fields, "%s\r\n", line);
    }
    request->fields = arena_text(arena, fields->str);
    return true;
}

const char *http_request_write(const HttpRequest *request, const char *proxy_fields, Arena *arena)
{
    const char *authority = request->authority;
    if (request->is_tunnel)
        return arena_printf(arena, "CONNECT %s HTTP/1.1\r\nHost: %s\r\n%s\r\n", authority, authority,
                            proxy_fields ? proxy_fields : "");
    return arena_printf(arena, "%s %s%s%s %s\r\nHost: %s\r\n%s%s" CONNECTION_CLOSE, request->method,
                        proxy_fields ? SCHEME : "", proxy_fields ? authority : "", request->path,
                        request->version, authority, request->fields, proxy_fields ? proxy_fields : "");
}

int http_response_status(const char *head)
{
    const char *code = g_str_has_prefix(head, "HTTP/1.") ? strchr(head, ' ') : NULL;
    if (!code || strspn(code + 1, G_CSET_DIGITS) != STATUS_DIGITS)
        return 0;
    return (int)g_ascii_strtoull(code + 1, NULL, DECIMAL);
}

const char *http_response_closing(const char *head, Arena *arena)
{
    g_autoptr(GString) kept = g_string_new(NULL);
    TextList lines = split_head_lines(head, arena);
    LIST_EACH (line, lines) {
        const char *name = field_name(*line, arena);
        if (!name || !g_strv_contains(HOP_FIELDS, name))
            g_string_append_printf(kept, "%s\r\n", *line);
    }
    return arena_printf(arena, "%s" CONNECTION_CLOSE, kept->str);
}

const char *http_response_new(int status, const char *message, Arena *arena)
{
    return arena_printf(
        arena,
        "HTTP/1.1 %d %s\r\nContent-Type: text/plain\r\nContent-Length: %zu\r\n" CONNECTION_CLOSE "%s\n",
        status, message, strlen(message) + 1, message);
}

int64_t http_chunk_size(const char *line)
{
    size_t digits = strspn(line, G_CSET_DIGITS "abcdefABCDEF");
    if (!digits || digits > MAX_HEX_DIGITS || !line[digits] || !strchr("; \r\n", line[digits]))
        return -1;
    return (int64_t)g_ascii_strtoull(line, NULL, HEXADECIMAL);
}
