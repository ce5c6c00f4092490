#include "worker-shim/exec/exec.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "base/files.h"
#include "base/paths.h"
#include "base/process_tree.h"
#include "schemas/codec/json.h"
#include "worker-shim/exec/cleanup.h"
#include "worker-shim/exec/request.h"

#define WRAPPER_MODE "keep"

const char *exec_new_record(const char *worker_folder, Arena *arena)
{
    return arena_printf(arena, "%s/" WORKER_RECORDS "/squadbus-%08x%08x", worker_folder, g_random_int(),
                        g_random_int());
}

static void push_with_prefix(Arena *arena, TextList *list, const char *prefix, const char *const *texts)
{
    for (; *texts; texts++)
        *LIST_PUSH(arena, list) = arena_printf(arena, "%s%s", prefix, *texts);
}

void exec_wrap(const ExecJob *job, char **tool_environment, Program *program, Arena *arena)
{
    TextList argv = {0}, environment = {0};
    g_autofree char *shim = program_path("worker-shim");
    push_with_prefix(arena, &argv, "", (const char *[]){shim, EXEC_COMMAND, WRAPPER_MODE, "--", NULL});
    push_with_prefix(arena, &argv, "", program->argv);
    *LIST_PUSH(arena, &argv) = NULL;

    g_autofree char *text = json_print_record(&EXEC_JOB_TYPE, job);
    *LIST_PUSH(arena, &environment) = arena_printf(arena, JOB_VARIABLE "=%s", text);
    push_with_prefix(arena, &environment, "", (const char *const *)tool_environment);
    push_with_prefix(arena, &environment, PROGRAM_PREFIX, (const char *const *)program->environment);
    *LIST_PUSH(arena, &environment) = NULL;
    program->argv = argv.items;
    program->environment = (char **)environment.items;
}

static bool is_wrapper(pid_t pid)
{
    static const char WRAPPER_ARGUMENTS[] = "\0" EXEC_COMMAND "\0" WRAPPER_MODE;
    size_t size;
    g_autofree char *cmdline = process_file(pid, "cmdline", &size);
    return cmdline && size >= strlen(cmdline) + sizeof WRAPPER_ARGUMENTS &&
           memcmp(cmdline + strlen(cmdline), WRAPPER_ARGUMENTS, sizeof WRAPPER_ARGUMENTS) == 0;
}

bool exec_is_wrapped(pid_t pid)
{
    for (Process process; process_read(pid, &process) && process.parent != getpid(); pid = process.parent)
        if (is_wrapper(process.parent))
            return true;
    return false;
}

void exec_signal_all(const char *worker_folder, int signal_number)
{
    g_autoptr(Arena) arena = arena_new();
    TextList records = cleanup_list(worker_folder, arena);
    LIST_EACH (record, records) {
        const char *path = arena_printf(arena, "%s/" RECORD_SIGNALS, *record);
        g_auto(Descriptor) signals = open(path, O_RDWR | O_NONBLOCK | O_CLOEXEC);
        if (signals >= 0)
            write_all(signals, &(char){(char)signal_number}, 1);
    }
}

int exec_run(TextList words, GError **error)
{
    const char *mode = words.items[0];
    if (g_str_equal(mode, "container") || g_str_equal(mode, "pane"))
        return init_run(words.items[1], g_str_equal(mode, "pane"), error);
    if (g_str_equal(mode, "sweep")) {
        cleanup_run_abandoned(words.items[1], true);
        return STATUS_DONE;
    }
    if (!g_str_equal(mode, WRAPPER_MODE) || !g_getenv(JOB_VARIABLE)) {
        error_set(error, ERROR_INVALID, "squadbus starts this command itself");
        return STATUS_USAGE;
    }
    g_autofree const char **argv = g_new0(const char *, words.len);
    memcpy(argv, words.items + 1, (words.len - 1) * sizeof *argv);
    return wrapper_run(argv, error);
}
