#include "lead/web/http.h"

#include <glib-unix.h>
#include <microhttpd.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>

#include "base/error.h"

enum {
    MAX_CONNECTIONS = 256,
    MAX_HEADER_BYTES = 64 << 10,
    MAX_BODY_BYTES = 4 << 20,
    MAX_UNSENT_BYTES = 16 << 20,
    STREAM_BLOCK_BYTES = 16 << 10,
    /* A client has this long to send a whole request, or to read more of an answer. */
    CLIENT_TIMEOUT_SECONDS = 20,
};

static const char *const COMMON_HEADERS[] = {
    "Content-Security-Policy",
    ("default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
     "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"),
    "Cross-Origin-Opener-Policy",
    "same-origin",
    "Cross-Origin-Resource-Policy",
    "same-origin",
    "Referrer-Policy",
    "same-origin",
    "X-Content-Type-Options",
    "nosniff",
    "Cache-Control",
    "no-store",
    NULL,
};

struct Http {
    GSource source;
    struct MHD_Daemon *daemon;
    HttpOptions options;
    GQueue suspended;
};

typedef struct {
    int fd;
    guint deadline; /* runs while a request is awaited */
} Connection;

typedef struct {
    Exchange public;
    Http *http;
    struct MHD_Connection *connection;
    struct MHD_Response *response;
    unsigned status;
    bool is_served, is_dropped;
    guint hangup_watch; /* set while the connection is suspended */
    GString *unsent;    /* the buffered events of a stream; NULL for any other answer */
    size_t sent;
} Transfer;

static Connection *connection_of(const Transfer *transfer)
{
    return MHD_get_connection_info(transfer->connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
}

/* The library's own time-out starts again with every byte, so a client could trickle a request for ever. */
static gboolean on_deadline(void *data)
{
    Connection *connection = data;
    connection->deadline = 0;
    shutdown(connection->fd, SHUT_RDWR);
    return G_SOURCE_REMOVE;
}

static void start_request_deadline(Connection *connection)
{
    g_clear_handle_id(&connection->deadline, g_source_remove);
    connection->deadline = g_timeout_add_seconds(CLIENT_TIMEOUT_SECONDS, on_deadline, connection);
}

static void on_connection(G_GNUC_UNUSED void *data, struct MHD_Connection *handle, void **context,
                          enum MHD_ConnectionNotificationCode change)
{
    Connection *connection = *context;
    if (change == MHD_CONNECTION_NOTIFY_CLOSED) {
        g_clear_handle_id(&connection->deadline, g_source_remove);
        g_free(connection);
        return;
    }
    *context = connection = g_new0(Connection, 1);
    connection->fd = MHD_get_connection_info(handle, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
    start_request_deadline(connection);
}

static void resume_transfer(Transfer *transfer)
{
    if (!transfer->hangup_watch)
        return;
    g_clear_handle_id(&transfer->hangup_watch, g_source_remove);
    g_queue_remove(&transfer->http->suspended, transfer);
    MHD_resume_connection(transfer->connection);
    g_source_set_ready_time(&transfer->http->source, 0);
}

static gboolean drop_transfer(G_GNUC_UNUSED int fd, G_GNUC_UNUSED GIOCondition condition, void *data)
{
    Transfer *transfer = data;
    transfer->is_dropped = true;
    resume_transfer(transfer);
    return G_SOURCE_REMOVE;
}

/* The library does not watch a suspended connection, so it would not notice that the client has left. */
static void suspend_transfer(Transfer *transfer)
{
    MHD_suspend_connection(transfer->connection);
    g_queue_push_tail(&transfer->http->suspended, transfer);
    transfer->hangup_watch = g_unix_fd_add(connection_of(transfer)->fd, POLLRDHUP, drop_transfer, transfer);
}

static void add_headers(struct MHD_Response *response, const char *const *headers)
{
    for (; headers && *headers; headers += 2)
        MHD_add_response_header(response, headers[0], headers[1]);
}

static void set_response(Transfer *transfer, unsigned status, const char *type, struct MHD_Response *response)
{
    g_assert(!transfer->response);
    transfer->response = response;
    transfer->status = status;
    MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, type);
    add_headers(response, COMMON_HEADERS);
}

void exchange_answer(Exchange *exchange, unsigned status, const char *type, const char *text,
                     const char *const *headers)
{
    Transfer *transfer = (Transfer *)exchange;
    exchange->abandoned = NULL;
    set_response(transfer, status, type,
                 MHD_create_response_from_buffer(strlen(text), (void *)text, MHD_RESPMEM_MUST_COPY));
    add_headers(transfer->response, headers);
    resume_transfer(transfer);
}

static unsigned http_status_for_error(const GError *error)
{
    switch (error_code(error)) {
    case ERROR_INVALID:
        return MHD_HTTP_BAD_REQUEST;
    case ERROR_NOT_FOUND:
        return MHD_HTTP_NOT_FOUND;
    case ERROR_FORBIDDEN:
        return MHD_HTTP_FORBIDDEN;
    case ERROR_TIMEOUT:
        return MHD_HTTP_GATEWAY_TIMEOUT;
    default:
        return error_exit_status(error) == STATUS_BROKER ? MHD_HTTP_SERVICE_UNAVAILABLE : MHD_HTTP_CONFLICT;
    }
}

void exchange_fail(Exchange *exchange, unsigned status, const GError *error)
{
    g_autoptr(json_t) json = json_encode_error(error);
    g_autofree char *text = json_print(json, false);
    exchange_answer(exchange, status ? status : http_status_for_error(error), "application/json", text, NULL);
}

static ssize_t read_stream(void *data, G_GNUC_UNUSED uint64_t position, char *buffer, size_t room)
{
    Transfer *transfer = data;
    if (transfer->is_dropped)
        return MHD_CONTENT_READER_END_WITH_ERROR;
    size_t size = MIN(room, transfer->unsent->len - transfer->sent);
    memcpy(buffer, transfer->unsent->str + transfer->sent, size);
    transfer->sent += size;
    if (!size) {
        g_string_truncate(transfer->unsent, transfer->sent = 0);
        suspend_transfer(transfer);
    }
    return (ssize_t)size;
}

void exchange_stream(Exchange *exchange, const char *text)
{
    Transfer *transfer = (Transfer *)exchange;
    if (!transfer->unsent) {
        transfer->unsent = g_string_new(NULL);
        set_response(transfer, MHD_HTTP_OK, "text/event-stream",
                     MHD_create_response_from_callback(MHD_SIZE_UNKNOWN, STREAM_BLOCK_BYTES, read_stream,
                                                       transfer, NULL));
        /* Without this header, nginx holds the events back. */
        MHD_add_response_header(transfer->response, "X-Accel-Buffering", "no");
    }
    transfer->is_dropped |= transfer->unsent->len > MAX_UNSENT_BYTES;
    if (!transfer->is_dropped)
        g_string_append(transfer->unsent, text);
    resume_transfer(transfer);
}

static const char *look_up_request_value(const Exchange *exchange, enum MHD_ValueKind kind, const char *name)
{
    return MHD_lookup_connection_value(((const Transfer *)exchange)->connection, kind, name);
}

const char *exchange_header(const Exchange *exchange, const char *name)
{
    return look_up_request_value(exchange, MHD_HEADER_KIND, name);
}

const char *exchange_cookie(const Exchange *exchange, const char *name)
{
    return look_up_request_value(exchange, MHD_COOKIE_KIND, name);
}

const char *exchange_parameter(const Exchange *exchange, const char *name)
{
    return look_up_request_value(exchange, MHD_GET_ARGUMENT_KIND, name);
}

static enum MHD_Result add_parameter(void *object, G_GNUC_UNUSED enum MHD_ValueKind kind, const char *name,
                                     const char *value)
{
    g_autofree char *key = g_utf8_make_valid(name, -1), *text = g_utf8_make_valid(value ? value : "true", -1);
    json_object_set_new(object, key, json_string(text));
    return MHD_YES;
}

json_t *exchange_parameters(const Exchange *exchange)
{
    json_t *object = json_object();
    MHD_get_connection_values(((const Transfer *)exchange)->connection, MHD_GET_ARGUMENT_KIND, add_parameter,
                              object);
    return object;
}

static Transfer *transfer_begin(Http *http, struct MHD_Connection *connection, const char *method,
                                const char *path)
{
    Transfer *transfer = g_new(Transfer, 1);
    *transfer = (Transfer){{method, path, .body = g_string_new(NULL)}, http, .connection = connection};
    http->options.screen(http->options.data, &transfer->public);
    const char *length = exchange_header(&transfer->public, MHD_HTTP_HEADER_CONTENT_LENGTH);
    if (!transfer->response && length && g_ascii_strtoull(length, NULL, 10) > MAX_BODY_BYTES) {
        g_autoptr(GError) error = NULL;
        error_set(&error, ERROR_LIMIT, "a request is limited to %d MiB", MAX_BODY_BYTES >> 20);
        exchange_fail(&transfer->public, MHD_HTTP_CONTENT_TOO_LARGE, error);
    }
    return transfer;
}

/* The library calls this for the headers, for each piece of the body, at its end, and after a resume. */
static enum MHD_Result on_request(void *data, struct MHD_Connection *connection, const char *path,
                                  const char *method, G_GNUC_UNUSED const char *version, const char *piece,
                                  size_t *piece_size, void **context)
{
    Http *http = data;
    Transfer *transfer = *context;
    if (!transfer) {
        *context = transfer = transfer_begin(http, connection, method, path);
    } else if (*piece_size) {
        g_string_append_len(transfer->public.body, piece, (gssize)*piece_size);
        *piece_size = 0;
        transfer->is_dropped = transfer->public.body->len > MAX_BODY_BYTES;
    } else if (!transfer->is_served) {
        transfer->is_served = true;
        g_clear_handle_id(&connection_of(transfer)->deadline, g_source_remove);
        http->options.serve(http->options.data, &transfer->public);
        if (!transfer->response)
            suspend_transfer(transfer);
    }
    if (transfer->is_dropped)
        return MHD_NO;
    return transfer->response ? MHD_queue_response(connection, transfer->status, transfer->response)
                              : MHD_YES;
}

static void on_completed(G_GNUC_UNUSED void *data, G_GNUC_UNUSED struct MHD_Connection *connection,
                         void **context, G_GNUC_UNUSED enum MHD_RequestTerminationCode cause)
{
    g_autofree Transfer *transfer = g_steal_pointer(context);
    if (!transfer)
        return;
    if (transfer->public.abandoned)
        transfer->public.abandoned(transfer->public.data);
    start_request_deadline(connection_of(transfer));
    g_clear_pointer(&transfer->response, MHD_destroy_response);
    g_string_free(transfer->public.body, TRUE);
    if (transfer->unsent)
        g_string_free(transfer->unsent, TRUE);
}

static gboolean dispatch(GSource *source, G_GNUC_UNUSED GSourceFunc callback, G_GNUC_UNUSED void *data)
{
    Http *http = (Http *)source;
    g_source_set_ready_time(source, -1);
    MHD_run(http->daemon);
    MHD_UNSIGNED_LONG_LONG wait;
    if (g_source_get_ready_time(source) != 0 && MHD_get_timeout(http->daemon, &wait) == MHD_YES)
        g_source_set_ready_time(source, g_get_monotonic_time() + (int64_t)wait * G_TIME_SPAN_MILLISECOND);
    return G_SOURCE_CONTINUE;
}

Http *http_new(const HttpOptions *options, GError **error)
{
    static GSourceFuncs FUNCTIONS = {.dispatch = dispatch};
    Http *http = (Http *)g_source_new(&FUNCTIONS, sizeof(Http));
    http->options = *options;
    struct MHD_OptionItem settings[] = {
        {MHD_OPTION_LISTEN_SOCKET, options->socket, NULL},
        {MHD_OPTION_CONNECTION_LIMIT, MAX_CONNECTIONS, NULL},
        {MHD_OPTION_CONNECTION_MEMORY_LIMIT, MAX_HEADER_BYTES, NULL},
        {MHD_OPTION_CONNECTION_TIMEOUT, CLIENT_TIMEOUT_SECONDS, NULL},
        {MHD_OPTION_NOTIFY_CONNECTION, (intptr_t)on_connection, NULL},
        {MHD_OPTION_NOTIFY_COMPLETED, (intptr_t)on_completed, NULL},
        {options->cert ? MHD_OPTION_HTTPS_MEM_CERT : MHD_OPTION_END, 0, (void *)options->cert},
        {MHD_OPTION_HTTPS_MEM_KEY, 0, (void *)options->key},
        {MHD_OPTION_HTTPS_PRIORITIES, 0, "NORMAL:-VERS-TLS1.0:-VERS-TLS1.1"},
        {MHD_OPTION_END, 0, NULL},
    };
    http->daemon =
        MHD_start_daemon(MHD_USE_EPOLL | MHD_ALLOW_SUSPEND_RESUME | (options->cert ? MHD_USE_TLS : 0), 0,
                         NULL, NULL, on_request, http, MHD_OPTION_ARRAY, settings, MHD_OPTION_END);
    if (!http->daemon) {
        g_source_unref(&http->source);
        error_set(error, options->cert ? ERROR_INVALID : ERROR_FAILED, "the server cannot start%s",
                  options->cert ? "; --cert and --key must be a PEM certificate and its unencrypted key"
                                : "");
        return NULL;
    }
    g_source_add_unix_fd(&http->source, MHD_get_daemon_info(http->daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd,
                         G_IO_IN);
    g_source_attach(&http->source, NULL);
    return http;
}

void http_free(Http *http)
{
    /* The library refuses to stop while a connection is suspended. */
    while (http->suspended.length)
        drop_transfer(-1, 0, g_queue_peek_head(&http->suspended));
    MHD_stop_daemon(http->daemon);
    g_source_destroy(&http->source);
    g_source_unref(&http->source);
}
