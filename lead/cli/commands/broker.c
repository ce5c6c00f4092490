/* Starting and stopping the home's broker. */
#include "lead/cli/commands/broker.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/process_tree.h"
#include "client/broker_start.h"
#include "client/identity.h"
#include "lead/cli/flags.h"
#include "lead/render/listing.h"

#define EXIT_TIMEOUT MINUTE
#define FIRST_LOOK SECOND

enum {
    LOOK_AGAIN_US = 2000,
};

static BrokerReport no_broker(const Invocation *cli)
{
    return (BrokerReport){.home = cli->lead->home};
}

static bool is_absent(const Invocation *cli)
{
    return !home_has_joined(cli->lead->home) && !broker_is_running(cli->lead->home);
}

/* A broker that is dying holds its lock for a moment longer, and never answers. */
bool broker_look(Invocation *cli, BrokerReport *report, GError **error)
{
    g_autoptr(GError) cause = NULL;
    if (!is_absent(cli))
        cli->lead->client = lead_connect(cli->lead->home, false, &cause);
    if (cli->lead->client &&
        lead_ask(cli->lead, OP_BROKER_STATUS, &(BrokerStatus){0}, report, FIRST_LOOK, NULL))
        return true;
    if (cli->lead->client && !is_absent(cli) &&
        ask_broker_status(cli->lead, &(BrokerStatus){0}, report, &cause))
        return true;
    *report = no_broker(cli);
    if (!cause || is_absent(cli))
        return true;
    g_propagate_error(error, g_steal_pointer(&cause));
    return false;
}

static void print_report(Invocation *cli, const BrokerReport *report)
{
    Screen *screen = &cli->screen;
    if (!report->running) {
        screen_outcome(screen, &BROKER_REPORT_TYPE, report,
                       "No broker runs for %s. The first command that needs one starts it.", cli->lead->home);
        return;
    }
    g_autofree char *uptime = span_describe(clock_wall() - report->started_at);
    g_autofree char *size = g_format_size_full((guint64)report->store_bytes, G_FORMAT_SIZE_IEC_UNITS);
    g_autofree char *teams = count_describe(report->live_teams, "live team");
    screen_outcome(screen, &BROKER_REPORT_TYPE, report,
                   "The broker is running: pid %" PRId64 ", version %s, up %s, %s.", report->pid.value,
                   report->version, uptime, teams);
    screen_say(screen, "Its store in %s has %s, in format %" PRId64 ".", report->home, size,
               report->format_version.value);
    LIST_EACH (endpoint, report->endpoints)
        screen_say(screen, "It listens on %s", *endpoint);
}

/* Starting or stopping another machine's broker could leave it where nobody can reach it. */
static bool check_own(const Invocation *cli, GError **error)
{
    return !home_has_joined(cli->lead->home) ||
           fail(error, ERROR_FORBIDDEN, "this home uses another machine's broker; do that on that machine");
}

static bool run_start(Invocation *cli, GError **error)
{
    BrokerReport report;
    const char *listen = flag_text(cli, "listen");
    if ((listen && !check_own(cli, error)) ||
        !(listen ? ask_broker_listen(cli->lead, &(BrokerListen){listen}, &report, error)
                 : ask_broker_status(cli->lead, &(BrokerStatus){0}, &report, error)))
        return false;
    print_report(cli, &report);
    return true;
}

static bool run_status(Invocation *cli, GError **error)
{
    BrokerReport report;
    if (!broker_look(cli, &report, error))
        return false;
    print_report(cli, &report);
    return true;
}

static bool await_exit(const Process *broker, GError **error)
{
    int64_t deadline = clock_monotonic() + EXIT_TIMEOUT;
    for (Process now; process_read(broker->pid, &now) && !now.dead && now.started == broker->started;) {
        if (clock_monotonic() >= deadline)
            return fail(error, ERROR_TIMEOUT, "the broker, pid %d, agreed to stop but is still running",
                        broker->pid);
        g_usleep(LOOK_AGAIN_US);
    }
    return true;
}

static bool run_stop(Invocation *cli, GError **error)
{
    BrokerReport before, after = no_broker(cli);
    if (!check_own(cli, error) || !broker_look(cli, &before, error))
        return false;
    if (before.running) {
        Process broker = {0};
        bool visible = process_read((pid_t)before.pid.value, &broker);
        if (!ask_broker_stop(cli->lead, &(BrokerStop){0}, NULL, error) ||
            (visible && !await_exit(&broker, error)))
            return false;
    }
    broker_forget_crash(cli->lead->home);
    screen_outcome(&cli->screen, &BROKER_REPORT_TYPE, &after,
                   before.running ? "Stopped the broker." : "No broker was running.");
    if (before.live_teams)
        screen_say(&cli->screen, "%s will go on when the next command starts it again.",
                   arena_take(cli->arena, count_describe(before.live_teams, "live team")));
    return true;
}

const Command BROKER_COMMANDS[] = {
    {
        .name = "broker start",
        .summary = "Start the broker, unless it runs",
        .details = "Any command that needs a broker starts one. It exits after ten minutes with no live "
                   "team, unless it listens for other machines.",
        .example = "lead broker start --listen tcp://0.0.0.0:7411",
        .groups = {OPTIONS({"listen", "tcp://ADDR:PORT",
                            "Let other machines reach it there, now and from now on; `none` ends that", 0})},
        .run = run_start,
    },
    {
        .name = "broker stop",
        .summary = "Stop the broker; live teams go on when it is back",
        .example = "lead broker stop",
        .run = run_stop,
    },
    {
        .name = "broker status",
        .summary = "Say whether the broker runs, without starting it",
        .example = "lead broker status --json",
        .run = run_status,
    },
    {0},
};
