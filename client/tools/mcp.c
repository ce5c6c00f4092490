#include "client/tools/mcp.h"

#include <glib-unix.h>
#include <inttypes.h>
#include <string.h>
#include <sys/socket.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/files.h"
#include "base/process_tree.h"
#include "client/tools/page.h"

#define WORKER_VARIABLE "SQUADBUS_WORKER"
/* This key in a call's `_meta` says that the caller is a program, which wants the whole result unchanged. */
#define VERBATIM_KEY "squadbus/verbatim"
#define VERSION_KEY "io.modelcontextprotocol/protocolVersion"
#define SERVER_KEY "io.modelcontextprotocol/serverInfo"
/* Codex has the shortest limit: it stops waiting for a call after 30 seconds. ReadInbox may wait for 25. */
#define ANSWER_TIMEOUT (28 * SECOND)

/*
 * The newest version comes first, and is the only one without a handshake. 2025-03-26 is left out because it
 * requires batches.
 */
static const char *const VERSIONS[] = {"2026-07-28", "2025-11-25", "2025-06-18", "2024-11-05", NULL};

enum {
    MAX_CONNECTIONS = 128,
    /* With its note, a page stays below 10,000 bytes, where Codex cuts results and Claude Code a hook's text.
     */
    PAGE_BYTES = 9500,
    MAX_UNFETCHED_RESULTS = 16,
    UNSUPPORTED_VERSION = -32022,
};

struct Mcp {
    int fd;
    guint source;
    McpOffer offer;
    ToolCalled called;
    void *data;
    GHashTable *connections;
    void (*ended)(void *data);
};

/* A connection is reference-counted, because its calls may outlive it. */
typedef struct {
    Mcp *mcp;
    Rpc *rpc;
    GQueue calls; /* oldest first */
    int64_t last_continue_id;
} Connection;

/* A call lasts until its last page is sent, which may take several requests. */
struct McpCall {
    Connection *connection;
    json_t *request;       /* the `id` and `params` of the request that awaits an answer, if any */
    guint timer;           /* fires when that request must be told to call Continue */
    int64_t continue_id;   /* 0 until the model has been given an id for Continue */
    const char *advice;    /* added to the note that the call is still running */
    json_t *unsent_result; /* NULL while the tool runs */
    bool verbatim, failed;
    McpReceipt receipt;
};

static const json_t *get_meta(const json_t *params, const char *key)
{
    return json_object_get(json_object_get(params, "_meta"), key);
}

static json_t *server_info(void)
{
    return json_pack("{s:s,s:s}", "name", MCP_SERVER_NAME, "version", SQUADBUS_VERSION);
}

/*
 * A request that names its version uses 2026-07-28 or later, whose results need a type and the server's name.
 */
static void send_reply(const Connection *connection, json_t *id, const json_t *params, json_t *result)
{
    if (get_meta(params, VERSION_KEY))
        json_object_update_new(
            result, json_pack("{s:s,s:{s:o}}", "resultType", "complete", "_meta", SERVER_KEY, server_info()));
    rpc_reply(connection->rpc, id, result);
}

static McpCall *call_new(Connection *connection)
{
    McpCall *call = g_new(McpCall, 1);
    *call = (McpCall){g_rc_box_acquire(connection), .advice = ""};
    g_queue_push_tail(&connection->calls, call);
    return call;
}

static void forget_request(McpCall *call)
{
    g_clear_handle_id(&call->timer, g_source_remove);
    g_clear_pointer(&call->request, json_decref);
}

static void call_free(McpCall *call, bool was_sent)
{
    McpReceipt receipt = call->receipt;
    forget_request(call);
    json_decref(call->unsent_result);
    g_queue_remove(&call->connection->calls, call);
    g_rc_box_release(call->connection);
    g_free(call);
    if (was_sent && receipt.sent)
        receipt.sent(receipt.data, receipt.ticket);
}

/* Drops the results that the model has not fetched, except the newest `keep_count`. */
static void drop_unfetched(Connection *connection, size_t keep_count)
{
    size_t seen = 0;
    for (GList *at = connection->calls.tail, *older; at; at = older) {
        older = at->prev;
        if (((McpCall *)at->data)->unsent_result && ++seen > keep_count)
            call_free(at->data, false);
    }
}

static void connection_close(void *data)
{
    Connection *connection = data;
    g_clear_pointer(&connection->rpc, rpc_free);
    drop_unfetched(connection, 0);
    for (GList *at = connection->calls.head; at; at = at->next)
        forget_request(at->data);
    g_rc_box_release(connection);
}

/* Takes over `content`. */
static void answer_request(McpCall *call, json_t *content)
{
    g_autofree char *text = json_print(content, false);
    json_decref(content);
    send_reply(
        call->connection, json_object_get(call->request, "id"), json_object_get(call->request, "params"),
        json_pack("{s:[{s:s,s:s}],s:b}", "content", "type", "text", "text", text, "isError", call->failed));
    forget_request(call);
    /* Only the first page of an error is marked as a failure. */
    call->failed = false;
}

/* The id is new each time, because Gemini CLI and OpenCode mistake identical calls for a loop. */
static json_t *add_continue_note(McpCall *call, json_t *content, const char *state, const char *advice)
{
    call->continue_id = ++call->connection->last_continue_id;
    json_object_set_new(content, MCP_CONTINUE_KEY,
                        json_sprintf("%s For the rest, call Continue with id %" PRId64 ".%s", state,
                                     call->continue_id, advice));
    return content;
}

static json_t *cut_next_page(McpCall *call)
{
    json_t *page = page_cut(call->unsent_result, PAGE_BYTES);
    return json_object_size(call->unsent_result) ? add_continue_note(call, page, "Cut short.", "") : page;
}

static void keep_if_unfinished(McpCall *call)
{
    if (json_object_size(call->unsent_result))
        drop_unfetched(call->connection, MAX_UNFETCHED_RESULTS);
    else
        call_free(call, true);
}

static void send_page(McpCall *call)
{
    answer_request(call, cut_next_page(call));
    keep_if_unfinished(call);
}

static gboolean on_answer_timeout(void *data)
{
    McpCall *call = data;
    answer_request(
        call, add_continue_note(call, json_object(), "Still running; do not repeat the call.", call->advice));
    return G_SOURCE_REMOVE;
}

static void attach_request(McpCall *call, json_t *id, const json_t *params)
{
    call->request =
        json_pack("{s:O,s:{s:O*}}", "id", id, "params", "_meta", json_object_get(params, "_meta"));
    if (!call->verbatim)
        call->timer = g_timeout_add(ANSWER_TIMEOUT, on_answer_timeout, call);
}

static McpCall *find_continued(const Connection *connection, const json_t *arguments, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    ContinueTool given = {0};
    if (!json_decode(&CONTINUE_TOOL_TYPE, arguments ? arguments : json_null(), &given, arena, error))
        return NULL;
    for (GList *at = connection->calls.head; at; at = at->next) {
        McpCall *call = at->data;
        if (call->continue_id && call->continue_id == given.id && !call->request)
            return call;
    }
    error_set(error, ERROR_NOT_FOUND, "nothing is left under the id %" PRId64 "; each id works once",
              given.id);
    return NULL;
}

static void call_tool(Connection *connection, json_t *id, const json_t *params)
{
    const char *name = json_string_value(json_object_get(params, "name"));
    const json_t *arguments = json_object_get(params, "arguments");
    if (!name) {
        rpc_refuse(connection->rpc, id, RPC_INVALID_PARAMS, "the tool's name is missing");
        return;
    }
    g_autoptr(GError) error = NULL;
    McpCall *continued =
        g_str_equal(name, TOOLS[TOOL_CONTINUE].name) ? find_continued(connection, arguments, &error) : NULL;
    McpCall *call = continued ? continued : call_new(connection);
    call->verbatim = !continued && json_is_true(get_meta(params, VERBATIM_KEY));
    attach_request(call, id, params);
    if (error)
        mcp_answer(call, NULL, error);
    else if (!continued)
        connection->mcp->called(connection->mcp->data, call, name, arguments);
    else if (call->unsent_result)
        send_page(call);
}

static void cancel_request(const Connection *connection, const json_t *id)
{
    for (GList *at = connection->calls.head; at; at = at->next)
        if (json_equal(json_object_get(((McpCall *)at->data)->request, "id"), id))
            forget_request(at->data);
}

/*
 * Versions are dates. A client knows the versions before its own, and may disconnect if offered a later one.
 */
static const char *negotiate_version(const char *requested_version)
{
    for (const char *const *version = VERSIONS + 1; *version; version++)
        if (g_strcmp0(*version, requested_version) <= 0)
            return *version;
    return VERSIONS[1];
}

static json_t *list_versions(void)
{
    json_t *list = json_array();
    for (const char *const *version = VERSIONS; *version; version++)
        json_array_append_new(list, json_string(*version));
    return list;
}

/* This function and the next add fields to `result`, and return it. */
static json_t *add_capabilities(const Mcp *mcp, json_t *result)
{
    json_object_update_new(result, json_pack("{s:{s:{}},s:s*}", "capabilities", "tools", "instructions",
                                             mcp->offer.instructions));
    return result;
}

static json_t *mark_uncacheable(json_t *result)
{
    json_object_update_new(result, json_pack("{s:i,s:s}", "ttlMs", 0, "cacheScope", "private"));
    return result;
}

/* NULL if there is no such method. */
static json_t *answer_info_request(const Mcp *mcp, const char *method, const json_t *params)
{
    const char *requested_version = json_string_value(json_object_get(params, "protocolVersion"));
    if (g_str_equal(method, "initialize"))
        return add_capabilities(mcp,
                                json_pack("{s:s,s:o}", "protocolVersion",
                                          negotiate_version(requested_version), "serverInfo", server_info()));
    if (g_str_equal(method, "server/discover"))
        return mark_uncacheable(
            add_capabilities(mcp, json_pack("{s:o}", "supportedVersions", list_versions())));
    if (g_str_equal(method, "tools/list"))
        return mark_uncacheable(json_pack("{s:O}", "tools", mcp->offer.tools));
    return g_str_equal(method, "ping") ? json_object() : NULL;
}

static void on_called(void *data, json_t *id, const char *method, const json_t *params)
{
    Connection *connection = data;
    const char *version = json_string_value(get_meta(params, VERSION_KEY));
    if (g_str_equal(method, "notifications/cancelled"))
        cancel_request(connection, json_object_get(params, "requestId"));
    if (!id)
        return;
    json_t *result;
    if (version && !g_strv_contains(VERSIONS, version))
        rpc_refuse_with(connection->rpc, id, UNSUPPORTED_VERSION, "this version of MCP is not supported",
                        json_pack("{s:o,s:s}", "supported", list_versions(), "requested", version));
    else if (g_str_equal(method, "tools/call"))
        call_tool(connection, id, params);
    else if ((result = answer_info_request(connection->mcp, method, params)))
        send_reply(connection, id, params, result);
    else
        rpc_refuse(connection->rpc, id, RPC_METHOD_NOT_FOUND, "there is no such method");
}

static gboolean on_incoming(int fd, GIOCondition condition, void *data);

/* At the limit, further connections wait in the socket's queue. */
static void update_listening(Mcp *mcp)
{
    if (g_hash_table_size(mcp->connections) >= MAX_CONNECTIONS)
        g_clear_handle_id(&mcp->source, g_source_remove);
    else if (!mcp->source)
        mcp->source = g_unix_fd_add(mcp->fd, G_IO_IN, on_incoming, mcp);
}

static void on_closed(void *data)
{
    Mcp *mcp = ((Connection *)data)->mcp;
    if (mcp->ended) {
        mcp->ended(mcp->data);
        return;
    }
    g_hash_table_remove(mcp->connections, data);
    update_listening(mcp);
}

static void add_connection(Mcp *mcp, int fd)
{
    Connection *connection = g_rc_box_new0(Connection);
    connection->mcp = mcp;
    connection->rpc =
        rpc_new(fd, &(RpcListener){.called = on_called, .closed = on_closed, .data = connection});
    g_hash_table_add(mcp->connections, connection);
}

static gboolean on_incoming(int fd, G_GNUC_UNUSED GIOCondition condition, void *data)
{
    int accepted = accept4(fd, NULL, NULL, SOCK_CLOEXEC);
    if (accepted < 0)
        return G_SOURCE_CONTINUE;
    add_connection(data, accepted);
    update_listening(data);
    return G_SOURCE_CONTINUE;
}

static Mcp *mcp_new(int fd, const McpOffer *offer, ToolCalled called, void *data)
{
    Mcp *mcp = g_new(Mcp, 1);
    *mcp = (Mcp){fd,     0,    *offer,
                 called, data, .connections = g_hash_table_new_full(NULL, NULL, connection_close, NULL)};
    if (json_array_size(offer->tools))
        json_array_append_new(offer->tools, tool_describe(&TOOLS[TOOL_CONTINUE]));
    return mcp;
}

Mcp *mcp_serve_stdio(const McpOffer *offer, ToolCalled called, void (*ended)(void *data), void *data)
{
    Mcp *mcp = mcp_new(-1, offer, called, data);
    mcp->ended = ended;
    add_connection(mcp, STDIN_FILENO);
    return mcp;
}

Mcp *mcp_listen(const char *path, Caller caller, ToolCalled called, void *data, GError **error)
{
    unlink(path);
    int fd = socket_open(path, true, error);
    if (fd < 0)
        return NULL;
    Mcp *mcp = mcp_new(fd, &(McpOffer){.tools = tools_describe(caller)}, called, data);
    update_listening(mcp);
    return mcp;
}

void mcp_free(Mcp *mcp)
{
    g_clear_handle_id(&mcp->source, g_source_remove);
    g_hash_table_destroy(mcp->connections);
    if (mcp->fd >= 0)
        close(mcp->fd);
    json_decref(mcp->offer.tools);
    g_free(mcp);
}

bool mcp_has_clients(const Mcp *mcp)
{
    return g_hash_table_size(mcp->connections);
}

bool mcp_call_is_awaited(const McpCall *call)
{
    return call->connection->rpc && (call->request || call->continue_id);
}

bool mcp_call_is_verbatim(const McpCall *call)
{
    return call->verbatim;
}

void mcp_call_advise(McpCall *call, const char *advice)
{
    call->advice = advice;
}

void mcp_call_track(McpCall *call, McpReceipt receipt)
{
    call->receipt = receipt;
}

void mcp_answer(McpCall *call, json_t *result, const GError *error)
{
    g_autoptr(json_t) answer = error ? json_encode_error(error) : result;
    call->failed = error != NULL;
    if (!mcp_call_is_awaited(call)) {
        call_free(call, false);
    } else if (call->verbatim) {
        answer_request(call, g_steal_pointer(&answer));
        call_free(call, true);
    } else {
        call->unsent_result = page_condense(answer);
        if (call->request)
            send_page(call);
    }
}

json_t *mcp_first_page(Mcp *mcp, const json_t *result, McpReceipt receipt)
{
    g_autoptr(GList) connections = g_hash_table_get_keys(mcp->connections);
    McpCall *call = call_new(connections->data);
    call->receipt = receipt;
    call->unsent_result = page_condense(result);
    json_t *page = cut_next_page(call);
    keep_if_unfinished(call);
    return page;
}

void mcp_call_verbatim(Rpc *rpc, const char *name, json_t *arguments)
{
    rpc_call(
        rpc, "tools/call",
        json_pack("{s:s,s:o,s:{s:b}}", "name", name, "arguments", arguments, "_meta", VERBATIM_KEY, true));
}

json_t *mcp_read_result(const json_t *result, GError **error)
{
    const char *text = "", *code, *message;
    json_unpack((json_t *)result, "{s:[{s:s}]}", "content", "text", &text);
    json_t *answer = json_parse(text, strlen(text), error);
    if (json_is_true(json_object_get(result, "isError")) &&
        json_unpack(answer, "{s:{s:s,s:s}}", "error", "code", &code, "message", &message) == 0)
        error_set(error, error_code_named(code), "%s", message);
    return answer;
}

/* Codex gives its servers hardly any of its environment, so the parent's counts too. */
bool mcp_is_under_worker(void)
{
    size_t size = 0;
    g_autofree char *entries = process_file(getppid(), "environ", &size);
    for (size_t at = 0; at < size; at += strlen(entries + at) + 1)
        if (g_str_has_prefix(entries + at, WORKER_VARIABLE "="))
            return true;
    return g_getenv(WORKER_VARIABLE) != NULL;
}
