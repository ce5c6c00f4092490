#include "lead/ops/notify_runner.h"

#include <signal.h>

#include "base/children.h"
#include "base/log.h"
#include "base/text.h"
#include "schemas/codec/json.h"

#define VARIABLE_PREFIX "SQUADBUS_NOTIFY_"

enum {
    MAX_RUNNING_COMMANDS = 32,
    /* The kernel refuses a long variable. Standard input has the whole text. */
    MAX_VARIABLE_BYTES = 4096,
};

struct NotifyRunner {
    const Charter *charter;
    int64_t timeout;
    Children *children;
    GQueue waiting;
    size_t running;
};

typedef struct {
    NotifyRunner *runner;
    json_t *notice_json;
    pid_t pid;
    guint timer;
} Call;

static const char *notice_field(const Call *call, const char *name)
{
    return json_string_value(json_object_get(call->notice_json, name));
}

static char **environment_for(const Call *call)
{
    char **environment = g_environ_setenv(g_get_environ(), "SQUADBUS_TEAM", notice_field(call, "team"), TRUE);
    for (const Field *field = NOTICE_TYPE.fields; field < NOTICE_TYPE.fields + NOTICE_TYPE.count; field++) {
        const json_t *value = json_object_get(call->notice_json, field->name);
        g_autofree char *upper = g_ascii_strup(field->name, -1),
                        *name = g_strconcat(VARIABLE_PREFIX, upper, NULL);
        g_autofree char *text =
            json_is_integer(value)
                ? json_print(value, false)
                : text_clip(json_is_string(value) ? json_string_value(value) : "", MAX_VARIABLE_BYTES);
        environment = g_environ_setenv(environment, name, text, TRUE);
    }
    return environment;
}

static void end_call(Call *call, const char *failure)
{
    if (failure)
        log_line("the notify command of team %s, for %s: %s", notice_field(call, "team"),
                 notice_field(call, "event"), failure);
    g_clear_handle_id(&call->timer, g_source_remove);
    call->runner->running--;
    json_decref(call->notice_json);
    g_free(call);
}

static void start_waiting_calls(NotifyRunner *runner);

static void on_exited(void *data, int status)
{
    Call *call = data;
    NotifyRunner *runner = call->runner;
    g_autofree char *exit_text = exit_describe(status);
    end_call(call, !call->timer ? "ran out of time" : status ? exit_text : NULL);
    start_waiting_calls(runner);
}

static gboolean on_timeout(void *data)
{
    Call *call = data;
    call->timer = 0;
    kill(-call->pid, SIGKILL);
    return G_SOURCE_REMOVE;
}

static void start_call(Call *call)
{
    NotifyRunner *runner = call->runner;
    /* The command has no sandbox, so it does not run in a folder that agents can write. */
    const char *directory = g_get_home_dir();
    g_auto(GStrv) environment = environment_for(call);
    g_autofree char *json = json_print(call->notice_json, false), *input = g_strconcat(json, "\n", NULL);
    Program program = {
        .argv = (const char *const[]){"/bin/sh", "-c", runner->charter->notify, NULL},
        .environment = environment,
        .directory = g_file_test(directory, G_FILE_TEST_IS_DIR) ? directory : "/",
        .input = input,
    };
    g_autoptr(GError) error = NULL;
    runner->running++;
    call->pid = children_start(runner->children, &program, &(ChildWatcher){.exited = on_exited, .data = call},
                               &error);
    if (call->pid < 0)
        end_call(call, error->message);
    else
        call->timer = g_timeout_add((guint)MIN(runner->timeout, G_MAXINT), on_timeout, call);
}

static void start_waiting_calls(NotifyRunner *runner)
{
    while (runner->running < MAX_RUNNING_COMMANDS && runner->waiting.length)
        start_call(g_queue_pop_head(&runner->waiting));
}

NotifyRunner *notify_runner_new(const Charter *charter, int64_t timeout)
{
    NotifyRunner *runner = g_new(NotifyRunner, 1);
    *runner = (NotifyRunner){.charter = charter, .timeout = timeout, .children = children_new(NULL, NULL)};
    return runner;
}

void notify_runner_free(NotifyRunner *runner)
{
    while (runner->running)
        g_main_context_iteration(NULL, TRUE);
    children_free(runner->children);
    g_free(runner);
}

void notify_runner_announce(NotifyRunner *runner, const Notice *notice)
{
    Call *call = g_new(Call, 1);
    *call = (Call){.runner = runner, .notice_json = json_encode(&NOTICE_TYPE, notice)};
    g_queue_push_tail(&runner->waiting, call);
    start_waiting_calls(runner);
}
