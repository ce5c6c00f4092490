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
    NOTES_BYTES = 65536,
    HOOK_VETO_STATUS = 2,
};

/*
 * A sandbox that fails and a command that fails both exit 1. The first byte of output, written from inside
 * just before the command runs, tells them apart.
 */
typedef struct {
    const char *name;
    const char *launcher;
    ChildStream heard;
} Kind;

static const Kind HOOK = {"hook", "echo; exec /bin/sh -c -- \"$1\"", STREAM_ERRORS};
static const Kind GATE = {"gate", "echo; exec /bin/sh -c -- \"$1\" 2>&1", STREAM_OUTPUT};
static const Kind SETUP = {"setup", "echo; exec /bin/sh -c -- \"$1\" 2>&1", STREAM_OUTPUT};

typedef struct {
    GString *text;
    bool cut;
} Tail;

/* One command's run. */
typedef struct {
    Tail tails[2];
    bool started, exited, timed_out;
    int status;
} Run;

typedef struct {
    CheckJob job;
    Children *children;
    GString *notes;
    bool abandoned;
} Checks;

static void run_clear(Run *run)
{
    for (size_t i = 0; i < G_N_ELEMENTS(run->tails); i++)
        g_string_free(run->tails[i].text, TRUE);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Run, run_clear)

static void on_output(void *data, ChildStream stream, const char *bytes, size_t size)
{
    Run *run = data;
    size_t marker = stream == STREAM_OUTPUT && !run->started;
    run->started |= marker;
    Tail *tail = &run->tails[stream];
    tail->cut |= text_keep_tail(tail->text, bytes + marker, size - marker, TAIL_BYTES);
}

static void on_exited(void *data, int status)
{
    Run *run = data;
    run->exited = true;
    run->status = status;
}

static void on_signal(void *flag)
{
    *(bool *)flag = true;
}

static gboolean on_reader_gone(G_GNUC_UNUSED int fd, G_GNUC_UNUSED GIOCondition condition, void *flag)
{
    on_signal(flag);
    return G_SOURCE_CONTINUE;
}

static void end_descendants(void)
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
    return arena_printf(arena, "%s%s", tail->cut ? "..." : "", g_strchomp(valid));
}

static bool execute(Checks *checks, Program *program, Run *run, Arena *arena, GError **error)
{
    ChildWatcher watcher = {.output = on_output, .exited = on_exited, .data = run};
    if (!sandbox_wrap(checks->job.confinement, program, arena, error) ||
        children_start(checks->children, program, &watcher, error) < 0)
        return false;
    g_auto(Timeout) timeout = {.limit = checks->job.timeout};
    while (!run->exited && !checks->abandoned && timeout_wait(&timeout))
        continue;
    run->timed_out = !run->exited;
    end_descendants();

    if (checks->abandoned)
        return fail(error, ERROR_FAILED, "it was told to stop");
    if (run->started || run->timed_out)
        return true;
    const char *said = tail_text(&run->tails[STREAM_ERRORS], arena);
    const char *advice = sandbox_advice(said);
    return fail(error, ERROR_FAILED, "%s%s%s", *said ? said : arena_take(arena, exit_describe(run->status)),
                advice ? "\n" : "", advice ? advice : "");
}

/* A veto is ERROR_VETOED. */
static bool judge(Checks *checks, const Kind *kind, const char *title, const Run *run, Arena *arena,
                  GError **error)
{
    if (!run->timed_out && run->status == 0)
        return true;
    const char *said = tail_text(&run->tails[kind->heard], arena);
    bool hook_vetoes =
        kind == &HOOK && WIFEXITED(run->status) && WEXITSTATUS(run->status) == HOOK_VETO_STATUS;
    if (hook_vetoes && *said)
        return fail(error, ERROR_VETOED, "%s", said);

    const char *end = run->timed_out ? arena_printf(arena, "timed out after %s and was killed",
                                                    arena_take(arena, duration_format(checks->job.timeout)))
                                     : arena_take(arena, exit_describe(run->status));
    const char *report = arena_printf(arena, "%s %s%s%s", title, end, *said ? ":\n" : "", said);
    if (kind != &HOOK || hook_vetoes || run->timed_out)
        return fail(error, ERROR_VETOED, "%s", report);
    if (checks->notes->len < NOTES_BYTES)
        g_string_append_printf(checks->notes, "%s\n", report);
    return true;
}

/* A missing program that no agent could supply is a failure. A veto would send the work back in vain. */
static bool check_programs(const Checks *checks, const Kind *kind, const char *command, const Run *run,
                           Arena *arena, GError **error)
{
    if (kind == &HOOK || run->timed_out)
        return true;
    const char *said = tail_text(&run->tails[kind->heard], arena);
    MissingProgram missing =
        missing_program_find(command, said, run->status, sandbox_workspace(checks->job.confinement, arena),
                             checks->job.confinement->workspace, arena);
    if (!missing.program)
        return true;
    bool is_hopeless = kind == &GATE && (missing.is_final || checks->job.on_base);
    /* A summary shows only the start of a cause, so the advice comes first. */
    return fail(error, is_hopeless ? ERROR_FAILED : ERROR_VETOED,
                "`%s` is %s and run `lead resume`, or use `lead resume --%s COMMAND`.\nSo %s cannot run:\n%s",
                missing.program,
                missing.is_forbidden ? "not executable. Use chmod +x" : "missing. Install it", kind->name,
                check_title(kind->name, command, arena), said);
}

static bool check(Checks *checks, const Kind *kind, const char *command, const HookInput *input,
                  GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    const char *title = check_title(kind->name, command, arena);
    Program program = {
        .argv = (const char *[]){"/bin/sh", "-c", kind->launcher, "sh", command, NULL},
        .input = arena_printf(arena, "%s\n", arena_take(arena, json_print_record(&HOOK_INPUT_TYPE, input))),
    };
    g_auto(Run) run = {.tails = {{.text = g_string_new(NULL)}, {.text = g_string_new(NULL)}}};
    if (!execute(checks, &program, &run, arena, error)) {
        g_prefix_error(error, "cannot run %s: ", title);
        return false;
    }
    if (check_programs(checks, kind, command, &run, arena, error) &&
        judge(checks, kind, title, &run, arena, error))
        return true;
    const char *withheld =
        sandbox_explain(checks->job.confinement, command, tail_text(&run.tails[kind->heard], arena), arena);
    if (withheld)
        g_prefix_error(error, "%s\n", withheld);
    return false;
}

static bool check_all(Checks *checks, GError **error)
{
    LIST_EACH (input, checks->job.inputs) {
        if (checks->job.setup && !check(checks, &SETUP, checks->job.setup, input, error))
            return false;
        LIST_EACH (command, checks->job.hooks)
            if (!check(checks, &HOOK, *command, input, error))
                return false;
        LIST_EACH (command, checks->job.gates)
            if (!check(checks, &GATE, *command, input, error))
                return false;
    }
    return true;
}

static bool check_while_wanted(Checks *checks, GError **error)
{
    guint sources[] = {
        signal_watch(SIGTERM, on_signal, &checks->abandoned),
        signal_watch(SIGINT, on_signal, &checks->abandoned),
        signal_watch(SIGHUP, on_signal, &checks->abandoned),
        /* This notices a parent that died before PR_SET_PDEATHSIG was set. */
        g_unix_fd_add(STDOUT_FILENO, G_IO_ERR, on_reader_gone, &checks->abandoned),
    };
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    bool passed = check_all(checks, error);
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
    Checks checks = {.children = children, .notes = notes};
    bool read = step_read_job(&CHECK_JOB_TYPE, &checks.job, arena, &error);
    if (!checks.job.timeout)
        checks.job.timeout = DEFAULT_TIMEOUT;
    g_autoptr(StandaloneProxy) proxy = NULL;
    if (read && network_is_closed(checks.job.confinement) && !checks.job.confinement->proxy) {
        Confinement *confinement = (void *)arena_copy(arena, checks.job.confinement, sizeof *confinement);
        checks.job.confinement = confinement;
        proxy = standalone_proxy_new(confinement, children, &error);
    }
    if (!error && !check_while_wanted(&checks, &error))
        g_string_truncate(notes, 0);
    if (error)
        g_string_append_printf(notes, "%s\n", error->message);
    const char *refusal = proxy && notes->len ? standalone_proxy_explain(proxy, notes->str) : NULL;
    printf("%s%s%s", notes->str, refusal ? refusal : "", refusal ? "\n" : "");
    if (!error)
        return STATUS_DONE;
    return error_code(error) == ERROR_VETOED ? STEP_VETOED : STATUS_FAILED;
}
