#include "lead/core/child_call.h"

#include "base/error.h"
#include "base/paths.h"

typedef struct {
    ChildCallEnded ended;
    void *data;
    GString *streams[2]; /* indexed by ChildStream */
} ChildCall;

static void child_call_free(void *data)
{
    ChildCall *call = data;
    g_string_free(call->streams[STREAM_OUTPUT], TRUE);
    g_string_free(call->streams[STREAM_ERRORS], TRUE);
    g_free(call);
}

static void on_output(void *data, ChildStream stream, const char *bytes, size_t size)
{
    g_string_append_len(((ChildCall *)data)->streams[stream], bytes, (gssize)size);
}

static void on_exited(void *data, int status)
{
    ChildCall *call = data;
    const GString *output = call->streams[STREAM_OUTPUT];
    g_autoptr(json_t) answer = json_parse(output->str, output->len, NULL);
    g_autofree char *notes = g_strstrip(g_utf8_make_valid(call->streams[STREAM_ERRORS]->str, -1));
    g_autofree char *exit_text = exit_describe(status);
    g_autoptr(GError) error = NULL;
    const char *code, *message;
    if (json_unpack(answer, "{s:{s:s,s:s}}", "error", "code", &code, "message", &message) == 0)
        error_set(&error, error_code_named(code), "%s", message);
    else if (!json_object_get(answer, "result"))
        error_set(&error, ERROR_OUTCOME_UNKNOWN,
                  "the process that served this call %s, and it may have taken effect. %s", exit_text, notes);
    call->ended(call->data, answer, notes, error);
    child_call_free(call);
}

pid_t child_call_start(Children *children, const char *command, const char *job, ChildCallEnded ended,
                       void *data, GError **error)
{
    ChildCall *call = g_new(ChildCall, 1);
    *call = (ChildCall){ended, data, {g_string_new(NULL), g_string_new(NULL)}};
    g_autofree char *self = program_path("lead");
    Program program = {(const char *[]){self, command, "--one-call", NULL}, .input = job};
    pid_t pid = children_start(
        children, &program, &(ChildWatcher){on_output, on_exited, call, .abandoned = child_call_free}, error);
    if (pid < 0)
        child_call_free(call);
    return pid;
}

json_t *child_call_answer(json_t *result, const GError *error)
{
    g_assert(result || error);
    return result ? json_pack("{s:o}", "result", result) : json_encode_error(error);
}
