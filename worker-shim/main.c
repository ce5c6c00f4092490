#include <stdio.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/keeper.h"
#include "base/options.h"
#include "base/paths.h"
#include "base/suggest.h"
#include "base/text.h"
#include "base/text_list.h"
#include "client/member_terminal.h"
#include "client/token.h"
#include "worker-shim/call.h"
#include "worker-shim/exec/exec.h"
#include "worker-shim/host/host.h"
#include "worker-shim/mcp.h"
#include "worker-shim/proxy/handshake.h"
#include "worker-shim/proxy/resolver.h"
#include "worker-shim/sandbox/caches.h"
#include "worker-shim/sandbox/terminal.h"
#include "worker-shim/steps/steps.h"
#include "worker-shim/worker/run.h"

typedef struct {
    const char *name, *arguments, *summary, *example;
    size_t min_words, max_words;
    const Option *options;
    /* Returns the exit status. If it sets an error, the error's code decides the status instead. */
    int (*run)(const Arguments *arguments, GError **error);
} Subcommand;

#define HELP_OPTION                                                                                          \
    {                                                                                                        \
        "help", NULL, "Show this", 'h'                                                                       \
    }

static const Option HELP_ONLY_OPTIONS[] = {HELP_OPTION, {0}};
static const Option RUN_OPTIONS[] = {
    {"join", "TOKEN", "From `lead spawn NAME --manual`, or a file that holds it. Also " TOKEN_VARIABLE, 0},
    {"job", NULL, "For a host: read the job from standard input", 0},
    HELP_OPTION,
    {0},
};

static const Option TERMINAL_OPTIONS[] = {
    {"team", "NAME", "The member's team, if several teams have a member of that name here", 0},
    HELP_OPTION,
    {0},
};

static int run_call(const Arguments *arguments, GError **error)
{
    return call_tool(arguments->words.items[0], arguments->words.len > 1 ? arguments->words.items[1] : NULL,
                     error);
}

static int run_mcp(G_GNUC_UNUSED const Arguments *arguments, GError **error)
{
    mcp_relay(error);
    return STATUS_DONE;
}

static int run_host(const Arguments *arguments, GError **error)
{
    const char *folder = option_text(arguments, "local");
    if (folder)
        host_run_local(folder, error);
    else
        host_run_joined(arguments, error);
    return STATUS_DONE;
}

static int run_worker(const Arguments *arguments, GError **error)
{
    const char *token = arguments->words.len ? arguments->words.items[0] : option_text(arguments, "join");
    if (option_is_set(arguments, "job"))
        return worker_run(error);
    host_run_manual(token, error);
    return STATUS_DONE;
}

static int open_terminal(const Arguments *arguments, bool takes_over, GError **error)
{
    g_autofree char *home = home_path();
    TextList words = arguments->words;
    TerminalRequest request = {takes_over, .argv = {words.items + 1, words.len - 1, 0}};
    int status = STATUS_FAILED;
    member_terminal_run(home, option_text(arguments, "team"), words.items[0], request, &status, error);
    return status;
}

static int run_takeover(const Arguments *arguments, GError **error)
{
    return open_terminal(arguments, true, error);
}

static int run_shell(const Arguments *arguments, GError **error)
{
    return open_terminal(arguments, false, error);
}

static int run_step(const Arguments *arguments, G_GNUC_UNUSED GError **error)
{
    const char *name = arguments->words.items[0];
    if (g_str_equal(name, "checks"))
        return step_checks();
    if (g_str_equal(name, "resolve"))
        return step_resolve();
    return g_str_equal(name, "upload") ? step_upload() : step_code(name);
}

static int run_exec(const Arguments *arguments, GError **error)
{
    return exec_run(arguments->words, error);
}

static const Subcommand SUBCOMMANDS[] = {
    {"call", " TOOL [JSON]",
     "For an agent: call one of its tools, and print the result. `-` reads standard input",
     "call SendMessage '{\"to\": \"lead\", \"message\": \"Done\"}'", 1, 2, HELP_ONLY_OPTIONS, run_call},
    {"mcp", "", "For an agent: serve its tools as MCP, on standard input and output", "mcp", 0, 0,
     HELP_ONLY_OPTIONS, run_mcp},
    {"host", " [FLAGS]", "Run workers on this machine for a broker, in the foreground",
     "host --join TOKEN --audit-only", 0, 0, HOST_OPTIONS, run_host},
    {"run", " --join TOKEN", "Run one member of a team in the current directory", "run --join TOKEN", 0, 1,
     RUN_OPTIONS, run_worker},
    {"takeover", " NAME", "Pause a member that runs on this machine, and talk to its agent yourself",
     "takeover backend", 1, 1, TERMINAL_OPTIONS, run_takeover},
    {"shell", " NAME [-- ARGV...]", "Open a shell in the sandbox of a member that runs on this machine",
     "shell backend", 1, SIZE_MAX, TERMINAL_OPTIONS, run_shell},
    {"step", " NAME", "Do a job that blocks; a worker or `lead` starts it", "step checks < job.json", 1, 1,
     HELP_ONLY_OPTIONS, run_step},
    {EXEC_COMMAND, " PART ARGUMENT...", "Run a program in a container or pane; a host or worker starts it",
     EXEC_COMMAND " sweep FOLDER", 2, SIZE_MAX, HELP_ONLY_OPTIONS, run_exec},
    {0},
};

static void print_overview(void)
{
    puts("Usage: worker-shim COMMAND\n\nRuns squadbus's workers, and gives agents their tools.\n");
    for (const Subcommand *command = SUBCOMMANDS; command->name; command++)
        printf("  %-10s%s\n", command->name, command->summary);
    printf("\nExample: worker-shim %s\n", SUBCOMMANDS[0].example);
}

static int run_subcommand(const Subcommand *command, char **argv, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    Arguments arguments;
    if (!options_parse(command->options, argv, arena, &arguments, error))
        return STATUS_USAGE;
    token_conceal(argv);
    if (option_is_set(&arguments, "help")) {
        g_autofree char *options = options_describe(command->options);
        printf("Usage: worker-shim %s%s\n\n%s.\n\n%s\nExample: worker-shim %s\n", command->name,
               command->arguments, command->summary, options, command->example);
        return STATUS_DONE;
    }
    text_list_append(arena, &arguments.words, arguments.rest);
    if (arguments.words.len >= command->min_words && arguments.words.len <= command->max_words)
        return command->run(&arguments, error);
    error_set(error, ERROR_INVALID, "usage: worker-shim %s%s", command->name, command->arguments);
    return STATUS_USAGE;
}

static int dispatch(char **argv, GError **error)
{
    const char *name = argv[1] ? argv[1] : "--help";
    if (g_strv_contains((const char *[]){"--help", "-h", "help", NULL}, name)) {
        print_overview();
        return argv[1] ? STATUS_DONE : STATUS_USAGE;
    }
    if (g_str_equal(name, "--version")) {
        puts("worker-shim " SQUADBUS_VERSION);
        return STATUS_DONE;
    }
    /* These three commands bypass option parsing, because their arguments are another program's argv, which
     * need not be UTF-8. */
    if (g_str_equal(name, WARM_COMMAND))
        return caches_warm(argv + 2, error);
    if (g_str_equal(name, LAUNCH_COMMAND) && argv[2]) {
        handshake_launch(argv + 2, error);
        return STATUS_FAILED;
    }
    if (g_str_equal(name, ON_TERMINAL_COMMAND) && argv[2]) {
        sandbox_run_on_terminal(argv + 2, error);
        return STATUS_FAILED;
    }
    if (g_str_equal(name, KEEPER_COMMAND) && argv[2] && argv[3]) {
        keeper_stay((int)strtol(argv[2], NULL, 10), (pid_t)strtol(argv[3], NULL, 10));
        return STATUS_DONE;
    }
    Suggestion nearest = {.typed = name};
    for (const Subcommand *command = SUBCOMMANDS; command->name; command++) {
        if (g_str_equal(command->name, name))
            return run_subcommand(command, argv + 1, error);
        suggestion_consider(&nearest, command->name);
    }
    g_autofree char *hint = suggestion_phrase(&nearest);
    error_set(error, ERROR_INVALID, "there is no command '%.80s'%s", name, hint);
    return STATUS_USAGE;
}

int main(G_GNUC_UNUSED int argc, char **argv)
{
    g_autoptr(GError) error = NULL;
    int status = dispatch(argv, &error);
    if (!error)
        return status;
    g_autofree char *message = text_for_terminal(error->message);
    fprintf(stderr, "worker-shim: %s\n", message);
    return (int)error_exit_status(error);
}
