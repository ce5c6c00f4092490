#include "client/tools/mcp.h"

#include <glib-unix.h>
#include <string.h>
#include <sys/socket.h>

#include "base/error.h"
#include "base/files.h"
#include "base/process_tree.h"
#include "client/tools/page.h"

#define WORKER_VARIABLE "SQUADBUS_WORKER"
/* In a call's `_meta`: the caller is a program, which wants the result as it is. */
#define VERBATIM_KEY "squadbus/verbatim"
#define OLDEST_MCP_VERSION "2024-11-05"

enum {
    MOST_CONNECTIONS = 128,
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

/* Counted, as its calls may outlive it. */
typedef struct {
    Mcp *mcp;
    Rpc *rpc;
    GSList *awaited; /* calls that have been neither answered nor cancelled */
} Connection;

struct McpCall {
    Connection *connection;
    json_t *id;
    bool verbatim;
};

static void connection_close(void *data)
{
    Connection *connection = data;
    g_clear_pointer(&connection->rpc, rpc_free);
    g_rc_box_release(connection);
}

/* Tools alone are the same in every version of MCP, so the client's is as good as any. */
static json_t *greeting(const Mcp *mcp, const json_t *params)
{
    const char *version = json_string_value(json_object_get(params, "protocolVersion"));
    return json_pack("{s:s,s:{s:{}},s:{s:s,s:s},s:s*}", "protocolVersion",
                     version ? version : OLDEST_MCP_VERSION, "capabilities", "tools", "serverInfo", "name",
                     MCP_SERVER_NAME, "version", SQUADBUS_VERSION, "instructions", mcp->offer.instructions);
}

static void call_tool(Connection *connection, json_t *id, const json_t *params)
{
    const char *name = json_string_value(json_object_get(params, "name"));
    if (!name) {
        rpc_refuse(connection->rpc, id, RPC_INVALID_PARAMS, "the tool's name is missing");
        return;
    }
    McpCall *call = g_new(McpCall, 1);
    *call = (McpCall){g_rc_box_acquire(connection), json_incref(id),
                      json_is_true(json_object_get(json_object_get(params, "_meta"), VERBATIM_KEY))};
    connection->awaited = g_slist_prepend(connection->awaited, call);
    connection->mcp->called(connection->mcp->data, call, name, json_object_get(params, "arguments"));
}

static void cancel(Connection *connection, const json_t *id)
{
    GSList *at = connection->awaited;
    while (at && !json_equal(((McpCall *)at->data)->id, id))
        at = at->next;
    connection->awaited = g_slist_delete_link(connection->awaited, at);
}

static void on_called(void *data, json_t *id, const char *method, const json_t *params)
{
    Connection *connection = data;
    if (g_str_equal(method, "notifications/cancelled"))
        cancel(connection, json_object_get(params, "requestId"));
    if (!id)
        return;
    if (g_str_equal(method, "tools/call"))
        call_tool(connection, id, params);
    else if (g_str_equal(method, "tools/list"))
        rpc_reply(connection->rpc, id, json_pack("{s:O}", "tools", connection->mcp->offer.tools));
    else if (g_str_equal(method, "initialize"))
        rpc_reply(connection->rpc, id, greeting(connection->mcp, params));
    else if (g_str_equal(method, "ping"))
        rpc_reply(connection->rpc, id, json_object());
    else
        rpc_refuse(connection->rpc, id, RPC_METHOD_NOT_FOUND, "there is no such method");
}

static gboolean on_incoming(int fd, GIOCondition condition, void *data);

/* Past the limit, others wait in the socket's queue. */
static void update_listening(Mcp *mcp)
{
    if (g_hash_table_size(mcp->connections) >= MOST_CONNECTIONS)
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
    return mcp;
}

Mcp *mcp_serve_standard(const McpOffer *offer, ToolCalled called, void (*ended)(void *data), void *data)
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

bool mcp_call_is_awaited(const McpCall *call)
{
    return call->connection->rpc && g_slist_find(call->connection->awaited, call);
}

void mcp_answer(McpCall *call, json_t *result, const GError *error)
{
    g_autoptr(json_t) answer = error ? json_encode_error(error) : result;
    g_autoptr(json_t) shown = call->verbatim ? json_incref(answer) : page_condense(answer);
    g_autofree char *text = json_print(shown, false);
    if (mcp_call_is_awaited(call))
        rpc_reply(call->connection->rpc, call->id,
                  json_pack("{s:[{s:s,s:s}],s:b}", "content", "type", "text", "text", text, "isError",
                            error != NULL));
    call->connection->awaited = g_slist_remove(call->connection->awaited, call);
    g_rc_box_release(call->connection);
    json_decref(call->id);
    g_free(call);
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
