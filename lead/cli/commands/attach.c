/* Following a team, waiting for its tasks, and reading its report. */
#include "lead/cli/flags.h"
#include "lead/cli/follow.h"
#include "lead/ops/host.h"
#include "lead/ops/wait.h"
#include "lead/plans/write_back.h"
#include "lead/render/report/write.h"

static bool run_attach(Invocation *cli, GError **error)
{
    FollowOptions options;
    TeamView team;
    if (!follow_flags_read(cli, &options, error) || !lead_get_team(cli->lead, &team, error))
        return false;
    /* Ctrl-C stops a run, but not a team that was put together by hand. */
    options.leaves_team_on_signal = !team.team.spec.one_run;
    if (!options.leaves_team_on_signal)
        wait_hold_signals();
    return lead_revive_host(cli->lead, &team, error) && follow_team(cli, &team, &options, error);
}

static bool read_task_ids(Invocation *cli, IntList *ids, GError **error)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(g_int64_hash, g_int64_equal);
    LIST_EACH (word, cli->arguments.words) {
        int64_t *id = ARENA_NEW(cli->arena, int64_t);
        if (!id_parse(*word, id, error))
            return false;
        if (g_hash_table_add(seen, id))
            *LIST_PUSH(cli->arena, ids) = *id;
    }
    return true;
}

static bool run_wait(Invocation *cli, GError **error)
{
    FollowOptions options;
    TeamView team;
    if (!follow_flags_read(cli, &options, error) || !read_task_ids(cli, &options.tasks, error) ||
        !lead_get_team(cli->lead, &team, error))
        return false;
    if (lead_lacks_host(cli->lead, &team))
        screen_note("the team's local host is not running; `%s` starts it at once",
                    lead_hint(cli->lead, "attach"));
    options.leaves_team_on_signal = true;
    return follow_team(cli, &team, &options, error);
}

static bool run_result(Invocation *cli, GError **error)
{
    int format = FORMAT_UNSET;
    if (!flag_choice(cli, "format", &REPORT_FORMAT_TYPE, &format, error))
        return false;
    if (cli->screen.json && format != FORMAT_UNSET && format != FORMAT_JSON)
        return fail(error, ERROR_INVALID, "--json and --format %s ask for different things; give one",
                    enum_name(&REPORT_FORMAT_TYPE, format));
    cli->screen.json |= format == FORMAT_JSON;

    const char *path = flag_text(cli, "report");
    TeamView team;
    Report report;
    if (!report_file_check(path, error) || !lead_get_team(cli->lead, &team, error) ||
        !report_compute(cli->lead, &team, &(ReportScope){0}, &report, error))
        return false;
    write_back_end(write_back_begin(cli->lead, &team), true);
    cli->status = report_status(&report);
    return report_write(cli->lead, &cli->screen, &report, (ReportFormat)format, path, error);
}

const Command ATTACH_COMMANDS[] = {
    {
        .name = "attach",
        .summary = "Follow a detached run to its end",
        .details = "It starts the team's local host again if that is gone. As in `lead run`, Ctrl-C stops a "
                   "run in order and a second one cancels it. A team from `lead team create` is left alone.",
        .example = "lead attach",
        .groups = {&FOLLOW_OPTIONS},
        .run = run_attach,
    },
    {
        .name = "wait",
        .arguments = "[ID...]",
        .summary = "Wait until these tasks, or all, can go no further",
        .details = "It prints their report, and exits 1 unless they completed. Ctrl-C leaves the team alone.",
        .example = "lead wait --timeout 10m\nlead wait 3 4",
        .groups = {&FOLLOW_OPTIONS},
        .run = run_wait,
    },
    {
        .name = "result",
        .summary = "Show the team's report, also after it is archived",
        .details = "The exit status is that of the run, or 0 while the team is live.",
        .example = "lead result\nlead result --format markdown > report.md",
        .groups = {OPTIONS({"format", "FORMAT", "text, markdown, html or json", 0}, REPORT_OPTION)},
        .run = run_result,
    },
    {0},
};
