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
    MAX_ARGUMENTS_BYTES = 16 << 20,
};

typedef struct {
    json_t *result;
    GError *error;
} Response;

static void on_answered(void *data, G_GNUC_UNUSED int64_t id, const json_t *result, const json_t *error)
{
    Response *response = data;
    const char *message = json_string_value(json_object_get(error, "message"));
    if (result)
        response->result = mcp_read_result(result, &response->error);
    else
        error_set(&response->error, ERROR_INVALID, "%s", message ? message : "the call was refused");
}

static void on_closed(void *data)
{
    error_set(&((Response *)data)->error, ERROR_UNREACHABLE,
              "the worker has ended; the call may have taken effect");
}

static json_t *read_arguments(const char *argument_text, GError **error)
{
    if (!argument_text)
        return json_object();
    if (!g_str_equal(argument_text, "-"))
        return json_parse(argument_text, strlen(argument_text), error);
    g_autofree char *text = g_malloc(MAX_ARGUMENTS_BYTES + 1);
    size_t size = fread(text, 1, MAX_ARGUMENTS_BYTES + 1, stdin);
    if (size <= MAX_ARGUMENTS_BYTES)
        return json_parse(text, size, error);
    error_set(error, ERROR_LIMIT, "the arguments are over the limit of %d MiB", MAX_ARGUMENTS_BYTES >> 20);
    return NULL;
}

static void call_and_wait(const char *name, const char *argument_text, Response *response)
{
    const char *socket = g_getenv(TOOLS_VARIABLE);
    if (text_is_empty(socket)) {
        error_set(&response->error, ERROR_INVALID,
                  "this is for a worker's agent; elsewhere, use `lead call`");
        return;
    }
    g_autoptr(json_t) arguments = read_arguments(argument_text, &response->error);
    int fd = arguments ? socket_open(socket, false, &response->error) : -1;
    if (fd < 0)
        return;
    g_autoptr(Rpc) rpc =
        rpc_new(fd, &(RpcListener){.answered = on_answered, .closed = on_closed, .data = response});
    mcp_call_verbatim(rpc, name, json_incref(arguments));
    while (!response->result && !response->error)
        g_main_context_iteration(NULL, TRUE);
}

int call_tool(const char *name, const char *arguments, GError **error)
{
    Response response = {0};
    call_and_wait(name, arguments, &response);
    g_autoptr(json_t) result = response.result ? response.result : json_encode_error(response.error);
    g_autofree char *text = json_print(result, false);
    bool printed = puts(text) >= 0 && fflush(stdout) == 0;
    if (response.error)
        g_propagate_error(error, response.error);
    else if (!printed)
        error_set_errno(error, ERROR_FAILED, "cannot print the result");
    return STATUS_DONE;
}
