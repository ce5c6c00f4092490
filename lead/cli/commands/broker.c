/* Starting and stopping the home's broker, and printing its status and its Prometheus metrics. */
#include <inttypes.h>
#include <stdio.h>

#include "base/clock.h"
#include "lead/cli/flags.h"
#include "lead/ops/audit.h"
#include "lead/ops/broker.h"
#include "lead/render/listing.h"

static void print_brokers(Screen *screen, const BrokerReport *report)
{
    static const Column COLUMNS[] = {{.title = "BROKER"},
                                     {.title = "ADDRESS"},
                                     {.title = "ROLE"},
                                     {"LAG", .right = true},
                                     {.title = "VERSION"},
                                     {"SEEN", .optional = true},
                                     {0}};
    static const Style STYLES[] = {[BROKER_ACTIVE] = STYLE_GOOD, [BROKER_ABSENT] = STYLE_BAD};
    screen_say(screen, "It shares the database %s", report->database);
    if (report->role == BROKER_ACTIVE)
        screen_say(screen, "It is the active broker.");
    else
        screen_say(screen, "It is a standby: %s", report->standby);
    g_autoptr(Table) table = table_new(screen, COLUMNS);
    LIST_EACH (broker, report->brokers) {
        bool is_absent = broker->role == BROKER_ABSENT;
        g_autofree char *seen = span_describe(broker->seen);
        table_cell(table, STYLE_STRONG, broker->name);
        table_cell(table, STYLE_PLAIN, broker->address);
        table_cell(table, STYLES[broker->role], enum_name(&BROKER_ROLE_TYPE, broker->role));
        table_take(table, STYLE_PLAIN, is_absent ? NULL : g_strdup_printf("%" PRId64, broker->lag));
        table_cell(table, STYLE_PLAIN, broker->version);
        table_take(table, STYLE_PLAIN, is_absent ? g_strconcat(seen, " ago", NULL) : NULL);
    }
    table_print(table);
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
    if (report->database && !screen->json)
        print_brokers(screen, report);
}

/* A broker of an earlier release reports no role. */
static bool is_active(const BrokerReport *report)
{
    return report->running && (!report->role || report->role == BROKER_ACTIVE);
}

static bool run_start(Invocation *cli, GError **error)
{
    BrokerReport report;
    BrokerSetup setup = {{flag_text(cli, "listen"), flag_text(cli, "advertise")}, flag_text(cli, "database")};
    if (!lead_start_broker(cli->lead, &setup, &report, error))
        return false;
    print_report(cli, &report);
    return true;
}

static bool run_status(Invocation *cli, GError **error)
{
    BrokerReport report;
    if (!lead_find_broker(cli->lead, &report, error))
        return false;
    print_report(cli, &report);
    if (flag_is_set(cli, "active") && !is_active(&report))
        cli->status = STATUS_FAILED;
    return true;
}

static bool run_stop(Invocation *cli, GError **error)
{
    BrokerReport before, after = {.home = cli->lead->home};
    if (!lead_stop_broker(cli->lead, &before, error))
        return false;
    screen_outcome(&cli->screen, &BROKER_REPORT_TYPE, &after,
                   before.running ? "Stopped the broker." : "No broker was running.");
    bool has_successor = false;
    LIST_EACH (broker, before.brokers)
        has_successor |= broker->role == BROKER_STANDBY;
    if (has_successor)
        screen_say(&cli->screen,
                   before.role == BROKER_ACTIVE ? "A standby takes over." : "It was a standby.");
    else if (before.live_teams)
        screen_say(&cli->screen, "%s will go on when the next command starts it again.",
                   arena_take(cli->arena, count_describe(before.live_teams, "live team")));
    return true;
}

#define METRIC_PREFIX "squadbus_"

static void describe_metric(const char *name, const char *type, const char *help)
{
    printf("# HELP " METRIC_PREFIX "%s %s\n# TYPE " METRIC_PREFIX "%s %s\n", name, help, name, type);
}

static void print_metric(const char *name, const char *type, const char *help, int64_t value)
{
    describe_metric(name, type, help);
    printf(METRIC_PREFIX "%s %" PRId64 "\n", name, value);
}

static void print_tallies(const char *name, const char *help, TallyList tallies)
{
    describe_metric(name, "gauge", help);
    LIST_EACH (tally, tallies)
        printf(METRIC_PREFIX "%s{state=\"%s\"} %" PRId64 "\n", name, tally->state, tally->count);
}

static void print_census_metrics(const Census *census)
{
    print_tallies("teams", "Teams.", census->teams);
    print_tallies("members", "Members of live teams.", census->members);
    print_tallies("tasks", "Tasks of live teams.", census->tasks);
    print_metric("stuck_tasks", "gauge", "Pending tasks of live teams that cannot run.", census->stuck_tasks);
    print_tallies("approvals", "Approvals of live teams.", census->approvals);
    print_tallies("hosts", "Hosts that have joined.", census->hosts);
}

static void print_label(const char *name, const char *value, char end)
{
    g_autoptr(GString) text = g_string_new(value);
    g_string_replace(text, "\\", "\\\\", 0);
    g_string_replace(text, "\"", "\\\"", 0);
    g_string_replace(text, "\n", "\\n", 0);
    printf("%s=\"%s\"%c", name, text->str, end);
}

static void print_check_metric(const char *name, const LastCheck *check, int64_t value)
{
    printf(METRIC_PREFIX "%s{", name);
    print_label("schedule", check->schedule, ',');
    print_label("host", check->host, ',');
    print_label("check", check->check, '}');
    printf(" %" PRId64 "\n", value);
}

static void print_finding_metrics(LastCheckList checks)
{
    static const int CODES[] = {[SEVERITY_SKIPPED] = -1,
                                [SEVERITY_OK] = 0,
                                [SEVERITY_WARNING] = 1,
                                [SEVERITY_CRITICAL] = 2,
                                [SEVERITY_UNKNOWN] = 3};
    describe_metric("finding_severity", "gauge",
                    "What a check last found: 0 ok, 1 warning, 2 critical, 3 unknown, -1 skipped.");
    LIST_EACH (check, checks)
        print_check_metric("finding_severity", check, CODES[check->severity]);
    describe_metric("finding_silenced", "gauge", "Whether a silence covers the check.");
    LIST_EACH (check, checks)
        print_check_metric("finding_silenced", check, check->silenced);
    describe_metric("finding_time_seconds", "gauge", "When the check last ended.");
    LIST_EACH (check, checks)
        print_check_metric("finding_time_seconds", check, check->at / SECOND);
}

static void print_broker_labels(const char *metric, const BrokerEntry *broker, char end)
{
    printf(METRIC_PREFIX "%s{", metric);
    print_label("broker", broker->name, ',');
    print_label("address", broker->address ? broker->address : "", end);
}

static void print_broker_metrics(BrokerEntryList brokers)
{
    describe_metric("broker_role", "gauge", "Whether a broker of the database has this role.");
    LIST_EACH (broker, brokers) {
        for (BrokerRole role = BROKER_ACTIVE; role <= BROKER_ABSENT; role++) {
            print_broker_labels("broker_role", broker, ',');
            print_label("role", enum_name(&BROKER_ROLE_TYPE, role), '}');
            printf(" %d\n", broker->role == role);
        }
    }
    describe_metric("broker_lag_entries", "gauge", "The entries of the log that a broker's copy lacks.");
    LIST_EACH (broker, brokers) {
        if (broker->role == BROKER_ABSENT)
            continue;
        print_broker_labels("broker_lag_entries", broker, '}');
        printf(" %" PRId64 "\n", broker->lag);
    }
}

static void print_server_metrics(const BrokerReport *report)
{
    const BrokerCounters *counters = &report->counters;
    print_metric("store_bytes", "gauge", "The size of the store.", report->store_bytes);
    print_metric("start_time_seconds", "gauge", "When the broker started.", report->started_at / SECOND);
    print_metric("requests_total", "counter", "Requests received.", counters->requests);
    print_metric("refusals_total", "counter", "Requests answered with an error.", counters->refusals);
    print_metric("failed_commits_total", "counter", "Writes that the store refused.",
                 counters->failed_commits);
    describe_metric("commit_seconds", "summary",
                    "Commits that wrote, and the time that they took to reach the disk.");
    printf(METRIC_PREFIX "commit_seconds_sum %" PRId64 ".%06" PRId64 "\n" METRIC_PREFIX
                         "commit_seconds_count %" PRId64 "\n",
           counters->commit_micros / G_USEC_PER_SEC, counters->commit_micros % G_USEC_PER_SEC,
           counters->commits);
}

static void print_metrics_json(Screen *screen, const BrokerReport *report, const Census *census,
                               LastCheckList checks)
{
    json_t *document = json_encode(&CENSUS_TYPE, census);
    json_object_set_new(document, "findings", json_encode_list(&LAST_CHECK_TYPE, &checks));
    json_object_set_new(document, "brokers", json_encode_list(&BROKER_ENTRY_TYPE, &report->brokers));
    json_object_set_new(document, "active", json_boolean(is_active(report)));
    json_object_update_new(document, json_encode(&BROKER_COUNTERS_TYPE, &report->counters));
    json_object_update_new(document, json_pack("{s:b,s:I}", "running", report->running, "store_bytes",
                                               (json_int_t)report->store_bytes));
    screen_document(screen, document);
}

static bool run_metrics(Invocation *cli, GError **error)
{
    BrokerReport report = {0};
    Census census = {0};
    LastCheckList checks = {0};
    /* Only the active broker gives the counts, so that a sum over all the brokers counts nothing twice. */
    if (!lead_find_broker(cli->lead, &report, error) ||
        (is_active(&report) && (!ask_broker_census(cli->lead, &(BrokerCensus){0}, &census, error) ||
                                !lead_current_checks(cli->lead, &checks, error))))
        return false;
    if (cli->screen.json) {
        print_metrics_json(&cli->screen, &report, &census, checks);
        return true;
    }
    print_metric("up", "gauge", "Whether the broker runs.", report.running);
    if (!report.running)
        return true;
    print_metric("active", "gauge", "Whether the broker is the one that answers requests.",
                 is_active(&report));
    if (is_active(&report)) {
        print_census_metrics(&census);
        print_finding_metrics(checks);
    }
    print_server_metrics(&report);
    if (report.database)
        print_broker_metrics(report.brokers);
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
                            "Let other machines reach it there, now and from now on; `none` ends that", 0},
                           {"advertise", "tcp://NAME:PORT",
                            "Tell other machines to reach it there instead, as behind NAT; `none` ends that",
                            0},
                           {"database", "URL",
                            "Share this PostgreSQL database with other brokers, now and from now on", 0})},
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
        .details = "If several brokers share a database, it lists each one's role and lag.",
        .example = "lead broker status --json",
        .groups = {OPTIONS(
            {"active", NULL, "Exit 1 unless the broker runs and is the active one; for a probe", 0})},
        .run = run_status,
    },
    {
        .name = "broker metrics",
        .summary = "Print the broker's metrics as Prometheus text",
        .details = "It starts no broker: if none runs, the only metric is `squadbus_up 0`.",
        .example = "lead broker metrics",
        .run = run_metrics,
    },
    {0},
};
