/* Running a blueprint, which the user names or which is chosen for a goal. */
#include "lead/ops/run.h"
#include "client/user_input.h"
#include "lead/cli/flags.h"
#include "lead/cli/follow.h"
#include "lead/cli/proposal.h"
#include "lead/plans/plans.h"
#include "lead/render/report/write.h"

static const OptionGroup RUN_OPTIONS = {
    .options =
        (const Option[]){
            {"aa-ma", "[TASK]", "Work on the active milestone of this AA-MA task, or of the only one", 0},
            {"issue", "NUMBER", "Take the goal from this issue of the remote origin", 0},
            {"manual", NULL, NULL, 0},
            {0},
        },
    .record = &RUN_SETTINGS_TYPE,
};

static bool print_detached(Invocation *cli, const TeamView *team, GError **error)
{
    const char *name = team->team.spec.name;
    screen_say(&cli->screen, "Started team %s. To follow it: lead attach --team %s", name, name);
    Report report;
    return !cli->screen.json || (report_compute(cli->lead, team, &(ReportScope){0}, &report, error) &&
                                 report_write(cli->lead, &cli->screen, &report, FORMAT_JSON, NULL, error));
}

static bool take_issue(Invocation *cli, RunDraft *draft, GError **error)
{
    const char *text = flag_text(cli, "issue");
    gint64 number;
    if (text && !g_ascii_string_to_signed(text + (*text == '#'), 10, 1, G_MAXINT32, &number, NULL))
        return fail(error, ERROR_INVALID, "--issue: '%s' is not the number of an issue", text);
    return !text || plans_take_issue(cli->lead, number, draft, error);
}

/* If `blueprint` is NULL, the goal chooses one. */
static bool run_blueprint(Invocation *cli, const char *blueprint, const char *goal, GError **error)
{
    RunDraft draft;
    if (!run_draft_from_flags(cli, goal, &draft, error) || !take_issue(cli, &draft, error) ||
        !lead_compile_run(cli->lead, blueprint, &draft, error))
        return false;
    const RunSettings *run = &draft.preferences.all.run;
    if (run->dry_run)
        return run_print_preview(cli, &draft);
    if (run->detach && draft.preferences.flags.run.report)
        return fail(error, ERROR_INVALID, "a detached run writes no --report; pass that to `lead attach`");
    TeamView team;
    if (run->detach)
        return run_start(cli, &draft, false, &team, error) &&
               (run->quiet || print_detached(cli, &team, error));
    FollowOptions options = {
        .report_path = run->report && *run->report == '~'
                           ? user_path(run->report, cli->lead->directory, cli->arena)
                           : run->report,
        .wait_when_blocked = run->on_blocked == ON_BLOCKED_WAIT,
        .quiet = run->quiet,
        .display = run->display ? run->display : DISPLAY_AUTO,
    };
    return report_file_check(options.report_path, error) && run_start(cli, &draft, true, &team, error) &&
           follow_team(cli, &team, &options, error);
}

static bool run_run(Invocation *cli, GError **error)
{
    return run_blueprint(cli, invocation_word(cli, 0), invocation_word(cli, 1), error);
}

static bool run_launch(Invocation *cli, GError **error)
{
    return run_blueprint(cli, NULL, invocation_word(cli, 0), error);
}

const Command RUN_COMMANDS[] = {
    {
        .name = "run",
        .arguments = "BLUEPRINT [GOAL] [-- ARGV...]",
        .summary = "Run a team from a blueprint, and report the result",
        .details =
            "BLUEPRINT is a name from `lead blueprint list`, or a YAML file. A team with agents is proposed "
            "first. Ctrl-C lets current tasks finish, and a second Ctrl-C cancels them. The run goes on if "
            "lead is killed or "
            "the terminal is lost. --team names the new team.",
        .example = "lead run audit --var urls=https://example.com/health\n"
                   "lead run audit --hosts all --config servers.yaml --quiet\n"
                   "lead run implement --plan-file tasks.md\n"
                   "lead run feature --issue 42\n"
                   "lead run release.yaml 'Version 2' --yes --agent command -- ./my-agent",
        .groups = {&RUN_OPTIONS, &TEAM_OPTIONS, &MEMBER_OPTIONS, &MODEL_OPTIONS, &TRUST_OPTIONS},
        .most_used = "agent model yes dry-run detach gate=COMMAND budget var hosts=HOST,...",
        .run = run_run,
    },
    {
        .name = "launch",
        .arguments = "GOAL [-- ARGV...]",
        .accepts = "[GOAL] [-- ARGV...]",
        .summary = "Choose a team for a goal, and run it",
        .details =
            "The goal's words choose the blueprint, unless --type does. The files that it names, or "
            "--paths, decide the team's size and who needs an approved plan. The proposal and --dry-run "
            "give the reason for each choice. The rest is as for `lead run`.",
        .example = "lead launch 'Fix the retry loop in src/client.py'\n"
                   "lead launch 'Compare the two caches' --dry-run\n"
                   "lead launch 'Add rate limiting' --paths src/api",
        .groups = {&RUN_OPTIONS, &TEAM_OPTIONS, &MEMBER_OPTIONS, &MODEL_OPTIONS, &TRUST_OPTIONS},
        .most_used = "agent model yes dry-run detach type paths=PATH,... gate=COMMAND budget",
        .run = run_launch,
    },
    {0},
};
