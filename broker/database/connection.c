#include "broker/database/connection.h"

#include <dlfcn.h>
#include <libpq-fe.h>
#include <poll.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/text.h"

#define LIBRARY "libpq.so.5"
#define RETRY_PAUSE 200
#define SHORT_SILENCE (2 * SECOND)
#define LONG_SILENCE (5 * MINUTE)

/*
 * A lock or a transaction must not outlast a broker that is paused or cut off. The tables are small when
 * their statements are planned, so the planner would choose to scan them whole.
 */
#define SESSION_SETTINGS                                                                                     \
    "SET client_min_messages = warning; SET default_transaction_isolation = 'read committed';"               \
    "SET statement_timeout = 0; SET idle_in_transaction_session_timeout = '1min';"                           \
    "SET tcp_keepalives_idle = 2; SET tcp_keepalives_interval = 1; SET tcp_keepalives_count = 3;"            \
    "SET enable_seqscan = off; SET jit = off;"

enum {
    MAX_PARAMETERS = 8,
    /* A statement gets one more millisecond for this many bytes of parameters. */
    BYTES_PER_MS = 10000,
    BINARY = 1,
    /* PostgreSQL's fixed numbers for its types. */
    OID_BYTEA = 17,
    OID_BIGINT = 20,
    OID_TEXT = 25,
};

/* libpq and the libraries that it needs take milliseconds to load, which a single broker is spared. */
#define EACH_FUNCTION(DO)                                                                                    \
    DO(PQclear);                                                                                             \
    DO(PQcmdTuples);                                                                                         \
    DO(PQconnectdbParams);                                                                                   \
    DO(PQconninfoFree);                                                                                      \
    DO(PQconninfoParse);                                                                                     \
    DO(PQconsumeInput);                                                                                      \
    DO(PQerrorMessage);                                                                                      \
    DO(PQfinish);                                                                                            \
    DO(PQflush);                                                                                             \
    DO(PQgetResult);                                                                                         \
    DO(PQgetisnull);                                                                                         \
    DO(PQgetlength);                                                                                         \
    DO(PQgetvalue);                                                                                          \
    DO(PQisBusy);                                                                                            \
    DO(PQresultErrorField);                                                                                  \
    DO(PQresultErrorMessage);                                                                                \
    DO(PQresultStatus);                                                                                      \
    DO(PQsendPrepare);                                                                                       \
    DO(PQsendQuery);                                                                                         \
    DO(PQsendQueryPrepared);                                                                                 \
    DO(PQsetNoticeReceiver);                                                                                 \
    DO(PQsetnonblocking);                                                                                    \
    DO(PQsocket);                                                                                            \
    DO(PQstatus)

typedef struct {
#define DECLARE(name) __typeof__ (&(name))(name)
    EACH_FUNCTION(DECLARE);
#undef DECLARE
} Libpq;

struct Database {
    Libpq pq;
    Deadlines deadlines;
    char *url, *name;
    PGconn *connection; /* NULL while there is none */
    PGresult *result;
    GPtrArray *prepared; /* the connection's statements, each named by its index */
    char *warning;       /* what the server has warned of during this statement */
    char *cause;         /* why the last connection or attempt failed */

    GThread *attempt;
    GAsyncQueue *attempt_result;
    int64_t attempted_at;
};

static bool load_libpq(Libpq *pq, GError **error)
{
    void *library = dlopen(LIBRARY, RTLD_NOW);
    bool is_whole = library != NULL;
#define LOAD(name) is_whole = is_whole && (pq->name = (__typeof__(pq->name))dlsym(library, #name))
    EACH_FUNCTION(LOAD);
#undef LOAD
    return is_whole || fail(error, ERROR_INVALID,
                            "a database needs PostgreSQL's client library, Debian's libpq5: %s", dlerror());
}

/* libpq would take part of such a password for the host or the database, and show it in its messages. */
static bool has_unencoded_password(const char *url)
{
    const char *authority = g_str_has_prefix(url, "postgres") ? strstr(url, "://") : NULL;
    if (!authority)
        return false;
    authority += strlen("://");
    const char *last_at = strrchr(authority, '@');
    return last_at && authority + strcspn(authority, "@/") != last_at;
}

static const char *option_value(const PQconninfoOption *options, const char *keyword, const char *otherwise)
{
    for (; options->keyword; options++)
        if (g_str_equal(options->keyword, keyword) && options->val && *options->val)
            return options->val;
    return otherwise;
}

static bool describe_url(Database *database, GError **error)
{
    if (has_unencoded_password(database->url))
        return fail(error, ERROR_INVALID,
                    "the database's URL is ambiguous; in a password or a user's name, write @ as %%40 and / "
                    "as %%2F");
    /* libpq's own message is not used, because it quotes the URL with the password. */
    PQconninfoOption *options = *database->url ? database->pq.PQconninfoParse(database->url, NULL) : NULL;
    if (!options)
        return fail(error, ERROR_INVALID,
                    "libpq cannot read the database's URL; write it like postgresql://USER@HOST:5432/NAME");
    const char *service = option_value(options, "service", NULL), *port = option_value(options, "port", NULL);
    /* In a URL that lacks its host, libpq takes the password for the port, and would quote it. */
    if (port && port[strspn(port, "0123456789,")]) {
        database->pq.PQconninfoFree(options);
        return fail(
            error, ERROR_INVALID,
            "the database's port is not a number; write the URL like postgresql://USER@HOST:5432/NAME");
    }
    const char *host = option_value(options, "host", option_value(options, "hostaddr", ""));
    database->name = service ? g_strconcat("service=", service, NULL)
                             : g_strdup_printf("%s%s%s/%s", host, port ? ":" : "", port ? port : "",
                                               option_value(options, "dbname", ""));
    database->pq.PQconninfoFree(options);
    return true;
}

Database *database_new(const char *url, Deadlines deadlines, GError **error)
{
    g_autoptr(Database) database = g_new(Database, 1);
    *database = (Database){.deadlines = deadlines,
                           .url = g_strstrip(g_strdup(url)),
                           .prepared = g_ptr_array_new(),
                           .cause = g_strdup("there is no connection yet"),
                           .attempt_result = g_async_queue_new()};
    return load_libpq(&database->pq, error) && describe_url(database, error) ? g_steal_pointer(&database)
                                                                             : NULL;
}

static void disconnect(Database *database)
{
    g_clear_pointer(&database->result, database->pq.PQclear);
    g_clear_pointer(&database->connection, database->pq.PQfinish);
    g_ptr_array_set_size(database->prepared, 0);
}

void database_free(Database *database)
{
    disconnect(database);
    if (database->attempt) {
        g_thread_join(database->attempt);
        database->pq.PQfinish(g_async_queue_pop(database->attempt_result));
    }
    g_async_queue_unref(database->attempt_result);
    g_ptr_array_unref(database->prepared);
    g_free(database->warning);
    g_free(database->cause);
    g_free(database->name);
    g_free(database->url);
    g_free(database);
}

const char *database_name(const Database *database)
{
    return database->name;
}

bool database_is_connected(const Database *database)
{
    return database->connection != NULL;
}

static bool fail_with_cause(const Database *database, GError **error)
{
    return fail(error, ERROR_UNREACHABLE, "the database %s cannot be used: %s", database->name,
                database->cause);
}

/* The connection is closed, because nothing else ends a statement that may still be running. */
static bool fail_and_disconnect(Database *database, const char *cause, GError **error)
{
    g_free(database->cause);
    database->cause = g_strstrip(text_for_line(cause));
    disconnect(database);
    return fail_with_cause(database, error);
}

static bool fail_in_libpq(Database *database, GError **error)
{
    return fail_and_disconnect(database, database->pq.PQerrorMessage(database->connection), error);
}

/*
 * When its wait for a synchronous replica is cancelled, PostgreSQL reports a commit as successful, and only
 * warns that the replica may lack it. So a warning fails the statement.
 */
static void on_warning(void *data, const PGresult *warning)
{
    Database *database = data;
    if (!database->warning)
        database->warning = g_strdup(database->pq.PQresultErrorField(warning, PG_DIAG_MESSAGE_PRIMARY));
}

/* Sends what is queued, and waits until a result can be taken without blocking. */
static bool await_result(Database *database, int64_t silence, GError **error)
{
    const Libpq *pq = &database->pq;
    for (int unsent; (unsent = pq->PQflush(database->connection)) || pq->PQisBusy(database->connection);) {
        struct pollfd wanted = {pq->PQsocket(database->connection),
                                .events = unsent ? POLLIN | POLLOUT : POLLIN};
        if (unsent < 0 || wanted.fd < 0)
            return fail_in_libpq(database, error);
        if (poll(&wanted, 1, (int)silence) == 0)
            return fail_and_disconnect(database, "it does not answer, or is waiting for its replica", error);
        if (!pq->PQconsumeInput(database->connection))
            return fail_in_libpq(database, error);
    }
    return true;
}

/* A statement is committed only when all its results have arrived. The last of them is kept. */
static bool await_statement(Database *database, size_t sent_bytes, GError **error)
{
    const Libpq *pq = &database->pq;
    int64_t silence = (database->deadlines == DEADLINES_SHORT ? SHORT_SILENCE : LONG_SILENCE) +
                      (int64_t)(sent_bytes / BYTES_PER_MS);
    while (await_result(database, silence, error)) {
        PGresult *result = pq->PQgetResult(database->connection);
        if (!result)
            return !database->warning || fail_and_disconnect(database, database->warning, error);
        pq->PQclear(database->result);
        database->result = result;
        if (pq->PQresultStatus(result) == PGRES_COMMAND_OK || pq->PQresultStatus(result) == PGRES_TUPLES_OK)
            continue;
        /* The rest of the server's message may quote a row. */
        const char *primary = pq->PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY);
        return fail_and_disconnect(database, primary ? primary : pq->PQresultErrorMessage(result), error);
    }
    return false;
}

bool sql_run_script(Database *database, const char *script, GError **error)
{
    if (!database->connection)
        return fail_with_cause(database, error);
    return database->pq.PQsendQuery(database->connection, script) ? await_statement(database, 0, error)
                                                                  : fail_in_libpq(database, error);
}

typedef struct {
    int count;
    size_t bytes;
    Oid types[MAX_PARAMETERS];
    const char *values[MAX_PARAMETERS];
    int sizes[MAX_PARAMETERS], formats[MAX_PARAMETERS];
    int64_t numbers[MAX_PARAMETERS];
} EncodedParameters;

static void encode_parameters(const Parameter *parameter, EncodedParameters *encoded)
{
    static const Oid TYPES[] = {
        [PARAMETER_BIGINT] = OID_BIGINT, [PARAMETER_TEXT] = OID_TEXT, [PARAMETER_BYTEA] = OID_BYTEA};
    for (; parameter->type != PARAMETER_END; parameter++) {
        int i = encoded->count++;
        g_assert(i < MAX_PARAMETERS);
        encoded->numbers[i] = GINT64_TO_BE(parameter->number);
        Bytes value = parameter->bytes.size ? parameter->bytes : (Bytes){"", 0};
        if (parameter->type == PARAMETER_BIGINT)
            value = (Bytes){&encoded->numbers[i], sizeof(int64_t)};
        else if (parameter->type == PARAMETER_TEXT)
            value = (Bytes){parameter->text, parameter->text ? strlen(parameter->text) : 0};
        encoded->types[i] = TYPES[parameter->type];
        encoded->values[i] = value.data;
        encoded->sizes[i] = (int)value.size;
        encoded->formats[i] = BINARY;
        encoded->bytes += value.size;
    }
}

bool sql_run_with(Database *database, const char *statement, const Parameter *parameters, GError **error)
{
    const Libpq *pq = &database->pq;
    if (!database->connection)
        return fail_with_cause(database, error);
    EncodedParameters encoded = {0};
    encode_parameters(parameters, &encoded);
    guint index = database->prepared->len;
    bool is_prepared = g_ptr_array_find(database->prepared, statement, &index);
    g_autofree char *name = g_strdup_printf("squadbus%u", index);
    if (!is_prepared) {
        g_ptr_array_add(database->prepared, (void *)statement);
        if (!pq->PQsendPrepare(database->connection, name, statement, encoded.count, encoded.types))
            return fail_in_libpq(database, error);
        if (!await_statement(database, 0, error))
            return false;
    }
    return pq->PQsendQueryPrepared(database->connection, name, encoded.count, encoded.values, encoded.sizes,
                                   encoded.formats, BINARY)
               ? await_statement(database, encoded.bytes, error)
               : fail_in_libpq(database, error);
}

int sql_count(const Database *database)
{
    return (int)g_ascii_strtoll(database->pq.PQcmdTuples(database->result), NULL, 10);
}

int64_t sql_number(const Database *database, int row, int column)
{
    int64_t big_endian = 0;
    if (database->pq.PQgetlength(database->result, row, column) == sizeof big_endian)
        memcpy(&big_endian, database->pq.PQgetvalue(database->result, row, column), sizeof big_endian);
    return GINT64_FROM_BE(big_endian);
}

Bytes sql_bytes(const Database *database, int row, int column, Arena *arena)
{
    if (database->pq.PQgetisnull(database->result, row, column))
        return (Bytes){0};
    size_t size = (size_t)database->pq.PQgetlength(database->result, row, column);
    return (Bytes){arena_copy(arena, database->pq.PQgetvalue(database->result, row, column), size), size};
}

const char *sql_text(const Database *database, int row, int column, Arena *arena)
{
    return sql_bytes(database, row, column, arena).data;
}

bool sql_check_sync(Database *database, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    return sql_run(database, error,
                   "SELECT 'it does not sync its commits, as ' || name || ' is off; turn that setting on' "
                   "FROM unnest(ARRAY['fsync', 'synchronous_commit']) AS name "
                   "WHERE current_setting(name) = 'off'") &&
           (!sql_count(database) || fail_and_disconnect(database, sql_text(database, 0, 0, arena), error));
}

/*
 * This runs in a thread. libpq's other way to connect blocks while it looks up a name, and has no time-out
 * after which it tries the next host. The URL overrides the settings before it, and not those after it.
 */
static void *attempt_connection(void *data)
{
    const Database *database = data;
    const char *keywords[] = {"fallback_application_name", "connect_timeout", "dbname",
                              "target_session_attrs",      "client_encoding", NULL};
    const char *values[] = {"squadbus-broker", "2", database->url, "read-write", "UTF8", NULL};
    PGconn *connection = database->pq.PQconnectdbParams(keywords, values, true);
    if (!connection)
        g_error("libpq is out of memory");
    g_async_queue_push(database->attempt_result, connection);
    return NULL;
}

static bool begin_session(Database *database, GError **error)
{
    const Libpq *pq = &database->pq;
    if (pq->PQstatus(database->connection) != CONNECTION_OK || pq->PQsetnonblocking(database->connection, 1))
        return fail_in_libpq(database, error);
    g_clear_pointer(&database->warning, g_free);
    pq->PQsetNoticeReceiver(database->connection, on_warning, database);
    /* Without a time-out for locks, each statement that the broker gives up on would leave a server process.
     */
    return sql_run_script(database,
                          database->deadlines == DEADLINES_SHORT
                              ? SESSION_SETTINGS "SET lock_timeout = '1500ms'"
                              : SESSION_SETTINGS "SET lock_timeout = '4min'",
                          error) &&
           sql_check_sync(database, error);
}

bool database_connect(Database *database, int64_t wait, GError **error)
{
    if (database->connection)
        return true;
    if (!database->attempt && clock_monotonic() >= database->attempted_at + RETRY_PAUSE) {
        database->attempted_at = clock_monotonic();
        database->attempt = g_thread_new("connect", attempt_connection, database);
    }
    if (database->attempt)
        database->connection =
            g_async_queue_timeout_pop(database->attempt_result, (guint64)wait * G_TIME_SPAN_MILLISECOND);
    if (!database->connection)
        return fail_with_cause(database, error);
    g_thread_join(g_steal_pointer(&database->attempt));
    return begin_session(database, error);
}
