#include "worker-shim/call.h"

#include <stdio.h>
#include <string.h>

#include "base/error.h"
#include "base/files.h"
#include "base/text.h"
#include "client/tools/jsonrpc.h"
#include "client/tools/mcp.h"
#include "worker-shim/sandbox/sandbox.h"

enum {
    ARGUMENTS_BYTES = 16 << 20,
};

typedef struct {
    json_t *result;
    GError *error;
} Response;

static void on_answered(void *data, G_GNUC_UNUSED int64_t id, const json_t *result, const json_t *error)
{
    Response *answer = data;
    const char *message = json_string_value(json_object_get(error, "message"));
    if (result)
        answer->result = mcp_read_result(result, &answer->error);
    else
        error_set(&answer->error, ERROR_INVALID, "%s", message ? message : "the call was refused");
}

static void on_closed(void *data)
{
    error_set(&((Response *)data)->error, ERROR_UNREACHABLE,
              "the worker has ended; the call may have taken effect");
}

static json_t *read_arguments(const char *given, GError **error)
{
    if (!given)
        return json_object();
    if (!g_str_equal(given, "-"))
        return json_parse(given, strlen(given), error);
    g_autofree char *text = g_malloc(ARGUMENTS_BYTES + 1);
    size_t size = fread(text, 1, ARGUMENTS_BYTES + 1, stdin);
    if (size <= ARGUMENTS_BYTES)
        return json_parse(text, size, error);
    error_set(error, ERROR_LIMIT, "the arguments are over the limit of %d MiB", ARGUMENTS_BYTES >> 20);
    return NULL;
}

static void ask(const char *name, const char *given, Response *answer)
{
    const char *socket = g_getenv(TOOLS_VARIABLE);
    if (text_is_empty(socket)) {
        error_set(&answer->error, ERROR_INVALID, "this is for a worker's agent; elsewhere, use `lead call`");
        return;
    }
    g_autoptr(json_t) arguments = read_arguments(given, &answer->error);
    int fd = arguments ? socket_open(socket, false, &answer->error) : -1;
    if (fd < 0)
        return;
    g_autoptr(Rpc) rpc =
        rpc_new(fd, &(RpcListener){.answered = on_answered, .closed = on_closed, .data = answer});
    mcp_call_verbatim(rpc, name, json_incref(arguments));
    while (!answer->result && !answer->error)
        g_main_context_iteration(NULL, TRUE);
}

int call_tool(const char *name, const char *arguments, GError **error)
{
    Response answer = {0};
    ask(name, arguments, &answer);
    g_autoptr(json_t) result = answer.result ? answer.result : json_encode_error(answer.error);
    g_autofree char *text = json_print(result, false);
    bool printed = puts(text) >= 0 && fflush(stdout) == 0;
    if (answer.error)
        g_propagate_error(error, answer.error);
    else if (!printed)
        error_set_errno(error, ERROR_FAILED, "cannot print the result");
    return STATUS_DONE;
}
