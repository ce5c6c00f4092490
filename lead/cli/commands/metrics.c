/* The broker's metrics, in Prometheus's text format. */
#include <inttypes.h>
#include <stdio.h>

#include "base/clock.h"
#include "lead/cli/commands/broker.h"
#include "lead/cli/invocation.h"

#define PREFIX "squadbus_"

static void describe(const char *name, const char *type, const char *help)
{
    printf("# HELP " PREFIX "%s %s\n# TYPE " PREFIX "%s %s\n", name, help, name, type);
}

static void print_number(const char *name, const char *type, const char *help, int64_t value)
{
    describe(name, type, help);
    printf(PREFIX "%s %" PRId64 "\n", name, value);
}

static void print_tallies(const char *name, const char *help, TallyList tallies)
{
    describe(name, "gauge", help);
    LIST_EACH (tally, tallies)
        printf(PREFIX "%s{state=\"%s\"} %" PRId64 "\n", name, tally->state, tally->count);
}

static void print_census(const Census *census)
{
    print_tallies("teams", "Teams.", census->teams);
    print_tallies("members", "Members of live teams.", census->members);
    print_tallies("tasks", "Tasks of live teams.", census->tasks);
    print_number("stuck_tasks", "gauge", "Pending tasks of live teams that cannot run.", census->stuck_tasks);
    print_tallies("approvals", "Approvals of live teams.", census->approvals);
    print_tallies("hosts", "Hosts that have joined.", census->hosts);
}

static void print_server(const BrokerReport *report)
{
    const BrokerCounters *counters = &report->counters;
    print_number("store_bytes", "gauge", "The size of the store.", report->store_bytes);
    print_number("start_time_seconds", "gauge", "When the broker started.", report->started_at / SECOND);
    print_number("requests_total", "counter", "Requests received.", counters->requests);
    print_number("refusals_total", "counter", "Requests answered with an error.", counters->refusals);
    print_number("failed_commits_total", "counter", "Writes that the store refused.",
                 counters->failed_commits);
    describe("commit_seconds", "summary",
             "Commits that wrote, and the time that they took to reach the disk.");
    printf(PREFIX "commit_seconds_sum %" PRId64 ".%06" PRId64 "\n" PREFIX "commit_seconds_count %" PRId64
                  "\n",
           counters->commit_micros / G_USEC_PER_SEC, counters->commit_micros % G_USEC_PER_SEC,
           counters->commits);
}

static void print_document(Screen *screen, const BrokerReport *report, const Census *census)
{
    json_t *document = json_encode(&CENSUS_TYPE, census);
    json_object_update_new(document, json_encode(&BROKER_COUNTERS_TYPE, &report->counters));
    json_object_update_new(document, json_pack("{s:b,s:I}", "running", report->running, "store_bytes",
                                               (json_int_t)report->store_bytes));
    screen_document(screen, document);
}

static bool run_metrics(Invocation *cli, GError **error)
{
    BrokerReport report = {0};
    Census census = {0};
    if (!broker_look(cli, &report, error) ||
        (report.running && !ask_broker_census(cli->lead, &(BrokerCensus){0}, &census, error)))
        return false;
    if (cli->screen.json) {
        print_document(&cli->screen, &report, &census);
        return true;
    }
    print_number("up", "gauge", "Whether the broker runs.", report.running);
    if (report.running) {
        print_census(&census);
        print_server(&report);
    }
    return true;
}

const Command METRICS_COMMANDS[] = {
    {
        .name = "broker metrics",
        .summary = "Print the broker's metrics as Prometheus text",
        .details = "It starts no broker: if none runs, the only metric is `squadbus_up 0`.",
        .example = "lead broker metrics",
        .run = run_metrics,
    },
    {0},
};
