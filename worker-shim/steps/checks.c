#include <glib-unix.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "base/children.h"
#include "base/clock.h"
#include "base/error.h"
#include "base/signals.h"
#include "base/text.h"
#include "base/timeout.h"
#include "client/step.h"
#include "schemas/codec/json.h"
#include "worker-shim/proxy/standalone.h"
#include "worker-shim/sandbox/network.h"
#include "worker-shim/sandbox/sandbox.h"
#include "worker-shim/steps/missing_program.h"
#include "worker-shim/steps/steps.h"

#define DEFAULT_TIMEOUT (30 * MINUTE)
#define KILL_TIMEOUT (10 * SECOND)

enum {
    TAIL_BYTES = 16384,
    MAX_NOTES_BYTES = 65536,
    HOOK_VETO_STATUS = 2,
};

/*
 * A sandbox that fails and a command that fails both exit 1. The first byte of output, written inside the
 * sandbox just before the command runs, tells them apart.
 */
typedef struct {
    const char *name;
    const char *launcher;
    ChildStream feedback_stream;
} CheckKind;

static const CheckKind HOOK = {"hook", "echo; exec /bin/sh -c -- \"$1\"", STREAM_ERRORS};
static const CheckKind GATE = {"gate", "echo; exec /bin/sh -c -- \"$1\" 2>&1", STREAM_OUTPUT};
static const CheckKind SETUP = {"setup", "echo; exec /bin/sh -c -- \"$1\" 2>&1", STREAM_OUTPUT};

typedef struct {
    GString *text;
    bool is_truncated;
} Tail;

/* The state of one command while it runs, and its result. */
typedef struct {
    Tail tails[2];
    bool started, exited, timed_out;
    int status;
} CommandRun;

typedef struct {
    CheckJob job;
    Children *children;
    GString *notes;
    bool stop_requested;
} CheckRunner;

static void command_run_clear(CommandRun *run)
{
    for (size_t i = 0; i < G_N_ELEMENTS(run->tails); i++)
        g_string_free(run->tails[i].text, TRUE);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(CommandRun, command_run_clear)

static void on_output(void *data, ChildStream stream, const char *bytes, size_t size)
{
    CommandRun *run = data;
    size_t marker_bytes = stream == STREAM_OUTPUT && !run->started;
    run->started |= marker_bytes;
    Tail *tail = &run->tails[stream];
    tail->is_truncated |= text_keep_tail(tail->text, bytes + marker_bytes, size - marker_bytes, TAIL_BYTES);
}

static void on_exited(void *data, int status)
{
    CommandRun *run = data;
    run->exited = true;
    run->status = status;
}

static void on_stop_signal(void *flag)
{
    *(bool *)flag = true;
}

static gboolean on_reader_gone(G_GNUC_UNUSED int fd, G_GNUC_UNUSED GIOCondition condition, void *flag)
{
    on_stop_signal(flag);
    return G_SOURCE_CONTINUE;
}

static void kill_descendants(void)
{
    g_auto(Timeout) timeout = {.limit = KILL_TIMEOUT};
    if (children_remain())
        process_trees_signal(SIGKILL, process_is_our_child, NULL);
    while (children_remain() && timeout_wait(&timeout))
        continue;
}

static const char *tail_text(const Tail *tail, Arena *arena)
{
    char *valid = arena_take(arena, g_utf8_make_valid(tail->text->str, (gssize)tail->text->len));
    return arena_printf(arena, "%s%s", tail->is_truncated ? "..." : "", g_strchomp(valid));
}

static bool execute_command(CheckRunner *runner, Program *program, CommandRun *run, Arena *arena,
                            GError **error)
{
    ChildWatcher watcher = {.output = on_output, .exited = on_exited, .data = run};
    if (!sandbox_wrap(runner->job.confinement, program, arena, error) ||
        children_start(runner->children, program, &watcher, error) < 0)
        return false;
    g_auto(Timeout) timeout = {.limit = runner->job.timeout};
    while (!run->exited && !runner->stop_requested && timeout_wait(&timeout))
        continue;
    run->timed_out = !run->exited;
    kill_descendants();

    if (runner->stop_requested)
        return fail(error, ERROR_FAILED, "it was told to stop");
    if (run->started || run->timed_out)
        return true;
    const char *output = tail_text(&run->tails[STREAM_ERRORS], arena);
    const char *advice = sandbox_advice(output);
    return fail(error, ERROR_FAILED, "%s%s%s",
                *output ? output : arena_take(arena, exit_describe(run->status)), advice ? "\n" : "",
                advice ? advice : "");
}

/* Fails with ERROR_VETOED if the command's result is a veto. A hook's other failures only add a note. */
static bool evaluate_exit(CheckRunner *runner, const CheckKind *kind, const char *title,
                          const CommandRun *run, Arena *arena, GError **error)
{
    if (!run->timed_out && run->status == 0)
        return true;
    const char *output = tail_text(&run->tails[kind->feedback_stream], arena);
    bool hook_vetoes =
        kind == &HOOK && WIFEXITED(run->status) && WEXITSTATUS(run->status) == HOOK_VETO_STATUS;
    if (hook_vetoes && *output)
        return fail(error, ERROR_VETOED, "%s", output);

    const char *exit_text = run->timed_out
                                ? arena_printf(arena, "timed out after %s and was killed",
                                               arena_take(arena, duration_format(runner->job.timeout)))
                                : arena_take(arena, exit_describe(run->status));
    const char *report = arena_printf(arena, "%s %s%s%s", title, exit_text, *output ? ":\n" : "", output);
    if (kind != &HOOK || hook_vetoes || run->timed_out)
        return fail(error, ERROR_VETOED, "%s", report);
    if (runner->notes->len < MAX_NOTES_BYTES)
        g_string_append_printf(runner->notes, "%s\n", report);
    return true;
}

/* A missing program that no agent could supply is a failure. A veto would send the work back in vain. */
static bool check_no_program_missing(const CheckRunner *runner, const CheckKind *kind, const char *command,
                                     const CommandRun *run, Arena *arena, GError **error)
{
    if (kind == &HOOK || run->timed_out)
        return true;
    const char *output = tail_text(&run->tails[kind->feedback_stream], arena);
    MissingProgram missing =
        missing_program_find(command, output, run->status, sandbox_workspace(runner->job.confinement, arena),
                             runner->job.confinement->workspace, arena);
    if (!missing.program)
        return true;
    bool agent_cannot_fix = kind == &GATE && (missing.is_outside_project || runner->job.on_base);
    /* A summary shows only the start of a cause, so the advice comes first. */
    return fail(error, agent_cannot_fix ? ERROR_FAILED : ERROR_VETOED,
                "`%s` is %s and run `lead resume`, or use `lead resume --%s COMMAND`.\nSo %s cannot run:\n%s",
                missing.program,
                missing.is_not_executable ? "not executable. Use chmod +x" : "missing. Install it",
                kind->name, check_title(kind->name, command, arena), output);
}

static bool run_check(CheckRunner *runner, const CheckKind *kind, const char *command, const HookInput *input,
                      GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    const char *title = check_title(kind->name, command, arena);
    Program program = {
        .argv = (const char *[]){"/bin/sh", "-c", kind->launcher, "sh", command, NULL},
        .input = arena_printf(arena, "%s\n", arena_take(arena, json_print_record(&HOOK_INPUT_TYPE, input))),
    };
    g_auto(CommandRun) run = {.tails = {{.text = g_string_new(NULL)}, {.text = g_string_new(NULL)}}};
    if (!execute_command(runner, &program, &run, arena, error)) {
        g_prefix_error(error, "cannot run %s: ", title);
        return false;
    }
    if (check_no_program_missing(runner, kind, command, &run, arena, error) &&
        evaluate_exit(runner, kind, title, &run, arena, error))
        return true;
    const char *sandbox_hint = sandbox_explain(runner->job.confinement, command,
                                               tail_text(&run.tails[kind->feedback_stream], arena), arena);
    if (sandbox_hint)
        g_prefix_error(error, "%s\n", sandbox_hint);
    return false;
}

static bool run_all_checks(CheckRunner *runner, GError **error)
{
    LIST_EACH (input, runner->job.inputs) {
        if (runner->job.setup && !run_check(runner, &SETUP, runner->job.setup, input, error))
            return false;
        LIST_EACH (command, runner->job.hooks)
            if (!run_check(runner, &HOOK, *command, input, error))
                return false;
        LIST_EACH (command, runner->job.gates)
            if (!run_check(runner, &GATE, *command, input, error))
                return false;
    }
    return true;
}

static bool run_checks_until_stopped(CheckRunner *runner, GError **error)
{
    guint sources[] = {
        signal_watch(SIGTERM, on_stop_signal, &runner->stop_requested),
        signal_watch(SIGINT, on_stop_signal, &runner->stop_requested),
        signal_watch(SIGHUP, on_stop_signal, &runner->stop_requested),
        /* This notices a parent that died before PR_SET_PDEATHSIG was set. */
        g_unix_fd_add(STDOUT_FILENO, G_IO_ERR, on_reader_gone, &runner->stop_requested),
    };
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    bool passed = run_all_checks(runner, error);
    for (size_t i = 0; i < G_N_ELEMENTS(sources); i++)
        g_source_remove(sources[i]);
    return passed;
}

int step_checks(void)
{
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(GError) error = NULL;
    g_autoptr(Children) children = children_new(NULL, NULL);
    g_autoptr(GString) notes = g_string_new(NULL);
    CheckRunner runner = {.children = children, .notes = notes};
    bool has_job = step_read_job(&CHECK_JOB_TYPE, &runner.job, arena, &error);
    if (!runner.job.timeout)
        runner.job.timeout = DEFAULT_TIMEOUT;
    g_autoptr(StandaloneProxy) proxy = NULL;
    if (has_job && network_is_closed(runner.job.confinement) && !runner.job.confinement->proxy) {
        Confinement *confinement = (void *)arena_copy(arena, runner.job.confinement, sizeof *confinement);
        runner.job.confinement = confinement;
        proxy = standalone_proxy_new(confinement, children, &error);
    }
    if (!error && !run_checks_until_stopped(&runner, &error))
        g_string_truncate(notes, 0);
    if (error)
        g_string_append_printf(notes, "%s\n", error->message);
    const char *refusal = proxy && notes->len ? standalone_proxy_explain(proxy, notes->str) : NULL;
    printf("%s%s%s", notes->str, refusal ? refusal : "", refusal ? "\n" : "");
    if (!error)
        return STATUS_DONE;
    return error_code(error) == ERROR_VETOED ? STEP_VETOED : STATUS_FAILED;
}
