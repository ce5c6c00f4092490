#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "base/error.h"
#include "base/log.h"
#include "base/options.h"
#include "base/paths.h"
#include "base/program.h"
#include "broker/server/server.h"

static const Option OPTIONS[] = {
    {"on-demand", NULL, "Say on standard output when it is ready, and exit when it has long been idle", 0},
    {"help", NULL, "Show this", 'h'},
    {"version", NULL, "Show the version", 0},
    {0},
};

static void print_help(void)
{
    g_autofree char *options = options_describe(OPTIONS);
    printf("Usage: squadbus-broker [FLAGS]\n\n"
           "Runs the broker of SQUADBUS_HOME in the foreground. `lead` starts one by itself when it needs "
           "to.\n\n"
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

static bool serve(bool on_demand, GError **error)
{
    umask(S_IRWXG | S_IRWXO);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    raise_descriptor_limit();
    g_autofree char *home = home_path();
    g_autoptr(Server) server = server_open(home, error);
    if (on_demand && server)
        daemon_ready();
    else if (on_demand)
        daemon_failed(*error);
    return server && server_run(server, on_demand, error);
}

static bool run(char **argv, GError **error)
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
        return fail(error, ERROR_INVALID, "it takes no arguments; see `squadbus-broker --help`");
    else
        return serve(option_is_set(&arguments, "on-demand"), error);
    return true;
}

int main(G_GNUC_UNUSED int argc, char **argv)
{
    g_autoptr(GError) error = NULL;
    if (run(argv, &error))
        return STATUS_DONE;
    log_line("%s", error->message);
    return (int)error_exit_status(error);
}
