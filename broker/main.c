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
#include "broker/backup/join.h"
#include "broker/database/home_database.h"
#include "broker/database/snapshots.h"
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
    {"advertise", "tcp://NAME:PORT",
     "Tell other machines to reach it there, now and from now on; `none` ends that", 0},
    {"database", "URL",
     "Share this PostgreSQL database with other brokers, now and from now on; also $" DATABASE_VARIABLE, 0},
    {"snapshot", NULL,
     "Only replace the database's snapshot, and trim its log, as the active broker does by itself", 0},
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

static bool serve(const Arguments *arguments, GError **error)
{
    bool on_demand = option_is_set(arguments, "on-demand");
    BrokerListen listen = {option_text(arguments, "listen"), option_text(arguments, "advertise")};
    const char *url = option_text(arguments, "database"), *variable = g_getenv(DATABASE_VARIABLE);
    if (!url && variable && *variable)
        url = variable;
    signal(SIGBUS, on_bus_error);
    raise_descriptor_limit();
    g_autofree char *home = home_path();
    g_autoptr(Server) server =
        !url || home_join_database(home, url, error) ? server_open(home, &listen, error) : NULL;
    if (on_demand && server)
        daemon_ready();
    else if (on_demand)
        daemon_failed(*error);
    return server && server_run(server, on_demand, error);
}

static bool take_snapshot(GError **error)
{
    g_autofree char *home = home_path(), *store = g_build_filename(home, HOME_STORE, NULL);
    g_autoptr(Database) database = NULL;
    if (!home_database(home, DEADLINES_LONG, &database, error) ||
        !(database ? database_await(database, error) && snapshot_upload(database, store, error)
                   : fail(error, ERROR_INVALID, "%s shares no database", home))) {
        g_prefix_error(error, "cannot take a snapshot: ");
        return false;
    }
    log_line("took a snapshot, and trimmed the log");
    return true;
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
    StoreReport report;
    g_autoptr(GError) error = NULL;
    bool done = run_subcommand(arguments, &report, arena, &error);
    g_autoptr(json_t) answer = done ? json_encode(&STORE_REPORT_TYPE, &report) : json_encode_error(error);
    g_autofree char *line = json_print(answer, false);
    puts(line);
    return done ? STATUS_DONE : error_exit_status(error);
}

/* A URL may hold a password, which other users could read in the list of processes. */
static void conceal_url(char **argv, const char *url)
{
    for (; url && *argv; argv++)
        if (g_str_has_suffix(*argv, url))
            memset(*argv + strlen(*argv) - strlen(url), '*', strlen(url));
}

static bool run(char **argv, ExitStatus *status, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    Arguments arguments;
    if (!options_parse(OPTIONS, argv, arena, &arguments, error))
        return false;
    conceal_url(argv, option_text(&arguments, "database"));
    if (option_is_set(&arguments, "attached"))
        prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (option_is_set(&arguments, "help"))
        print_help();
    else if (option_is_set(&arguments, "version"))
        puts("squadbus-broker " SQUADBUS_VERSION);
    else if (option_is_set(&arguments, "snapshot"))
        return take_snapshot(error);
    else if (arguments.words.len || arguments.rest.len)
        *status = run_and_report(&arguments, arena);
    else
        return serve(&arguments, error);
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
