#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/log.h"
#include "base/options.h"
#include "base/paths.h"
#include "base/program.h"
#include "broker/backup/backup.h"
#include "broker/server/server.h"
#include "schemas/codec/json.h"

typedef struct {
    const char *name;
    bool needs_file;
    bool (*run)(const char *home, const char *file, StoreReport *report, Arena *arena, GError **error);
} Subcommand;

static const Subcommand SUBCOMMANDS[] = {
    {"backup", true, backup_create},
    {"restore", true, backup_restore},
    {"check", false, backup_check},
};

static const Option OPTIONS[] = {
    {"on-demand", NULL, "Say on standard output when it is ready, and exit when it has long been idle", 0},
    {"attached", NULL, "End a backup, restore or check if the process that started it ends", 0},
    {"listen", "tcp://ADDR:PORT", "Listen there too, now and from now on; `none` ends that", 0},
    {"help", NULL, "Show this", 'h'},
    {"version", NULL, "Show the version", 0},
    {0},
};

static void print_help(void)
{
    g_autofree char *options = options_describe(OPTIONS);
    printf("Usage: squadbus-broker [FLAGS] [backup FILE | restore FILE | check [FILE]]\n\n"
           "Runs the broker of SQUADBUS_HOME in the foreground. `lead` starts one by itself when it needs "
           "to.\nWith arguments it does what `lead broker` does with them, and prints a line of JSON.\n\n"
           "%s\nExample: SQUADBUS_HOME=/var/lib/squadbus squadbus-broker\n",
           options);
}

/* libzmq aborts if it runs out of descriptors while it accepts a local connection. */
static void raise_descriptor_limit(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max});
}

/* The store is mapped into memory, so a running broker gets SIGBUS if the file is truncated. */
static void on_bus_error(G_GNUC_UNUSED int number)
{
    static const char MESSAGE[] = "squadbus-broker: the store is cut short, or the disk cannot read it; "
                                  "see `lead broker check`\n";
    G_GNUC_UNUSED ssize_t written = write(STDERR_FILENO, MESSAGE, sizeof MESSAGE - 1);
    _exit(STATUS_BROKER);
}

static bool serve(bool on_demand, const char *listen, GError **error)
{
    signal(SIGBUS, on_bus_error);
    raise_descriptor_limit();
    g_autofree char *home = home_path();
    g_autoptr(Server) server = server_open(home, listen, error);
    if (on_demand && server)
        daemon_ready();
    else if (on_demand)
        daemon_failed(*error);
    return server && server_run(server, on_demand, error);
}

static bool run_subcommand(Arguments *arguments, StoreReport *report, Arena *arena, GError **error)
{
    TextList *words = &arguments->words;
    LIST_EACH (word, arguments->rest)
        *LIST_PUSH(arena, words) = *word;
    const char *file = words->len == 2 ? words->items[1] : NULL;
    g_autofree char *home = home_path();
    for (const Subcommand *subcommand = SUBCOMMANDS; subcommand < SUBCOMMANDS + G_N_ELEMENTS(SUBCOMMANDS);
         subcommand++)
        if (g_str_equal(subcommand->name, words->items[0]) &&
            (file || (words->len == 1 && !subcommand->needs_file)))
            return subcommand->run(home, file, report, arena, error);
    return fail(error, ERROR_INVALID,
                "it takes `backup FILE`, `restore FILE`, `check [FILE]` or no arguments");
}

static ExitStatus run_and_report(Arguments *arguments, Arena *arena)
{
    if (option_is_set(arguments, "attached"))
        prctl(PR_SET_PDEATHSIG, SIGKILL);
    StoreReport report;
    g_autoptr(GError) error = NULL;
    bool done = run_subcommand(arguments, &report, arena, &error);
    g_autoptr(json_t) answer = done ? json_encode(&STORE_REPORT_TYPE, &report) : json_encode_error(error);
    g_autofree char *line = json_print(answer, false);
    puts(line);
    return done ? STATUS_DONE : error_exit_status(error);
}

static bool run(char **argv, ExitStatus *status, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    Arguments arguments;
    if (!options_parse(OPTIONS, argv, arena, &arguments, error))
        return false;
    if (option_is_set(&arguments, "help"))
        print_help();
    else if (option_is_set(&arguments, "version"))
        puts("squadbus-broker " SQUADBUS_VERSION);
    else if (arguments.words.len || arguments.rest.len)
        *status = run_and_report(&arguments, arena);
    else
        return serve(option_is_set(&arguments, "on-demand"), option_text(&arguments, "listen"), error);
    return true;
}

int main(G_GNUC_UNUSED int argc, char **argv)
{
    umask(S_IRWXG | S_IRWXO);
    /* A closed pipe or a file size limit should fail the write, and not kill the broker. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    g_autoptr(GError) error = NULL;
    ExitStatus status = STATUS_DONE;
    if (run(argv, &status, &error))
        return (int)status;
    log_line("%s", error->message);
    return (int)error_exit_status(error);
}
