#include "lead/cli/follow.h"

#include <signal.h>

#include "base/clock.h"
#include "client/local_host.h"
#include "lead/cli/flags.h"
#include "lead/cli/question.h"
#include "lead/ops/audit.h"
#include "lead/ops/finding.h"
#include "lead/ops/wait.h"
#include "lead/panes/fullscreen_child.h"
#include "lead/panes/panes.h"
#include "lead/plans/write_back.h"
#include "lead/render/report/write.h"

/* The status that a shell reports for a process that this signal killed. */
#define STATUS_SIGNALLED(number) ((ExitStatus)(128 + (number)))

const OptionGroup FOLLOW_OPTIONS = {
    .title = "Following",
    .options =
        (const Option[]){
            {"timeout", "DURATION", "Wait no longer than this: exit 5, and the team goes on", 0},
            ON_BLOCKED_OPTION,
            REPORT_OPTION,
            {"display", "DISPLAY",
             "tmux (a pane for each worker), in-process (the console), progress (status lines) or auto", 0},
            {0},
        },
};

bool follow_flags_read(const Invocation *cli, FollowOptions *options, GError **error)
{
    int on_blocked = ON_BLOCKED_EXIT, display = DISPLAY_UNSET;
    *options = (FollowOptions){.report_path = flag_text(cli, "report")};
    if (!flag_choice(cli, "on-blocked", &ON_BLOCKED_TYPE, &on_blocked, error) ||
        !flag_choice(cli, "display", &DISPLAY_TYPE, &display, error))
        return false;
    options->display = (Display)display;
    options->wait_when_blocked = on_blocked == ON_BLOCKED_WAIT;
    return flag_duration(cli, "timeout", &options->timeout, error) &&
           report_file_check(options->report_path, error) && display_check(options->display, error);
}

void follow_inherit_options(const Invocation *cli, const TeamView *team, FollowOptions *options)
{
    if (team->team.spec.session && !flag_is_set(cli, "on-blocked"))
        options->wait_when_blocked = team->charter.on_blocked == ON_BLOCKED_WAIT;
}

void session_save_report(Invocation *cli, const TeamView *team)
{
    /* The report's path is valid only on the machine that opened the session. */
    if (!team->team.spec.session || !team->charter.report || !team->host_is_near)
        return;
    g_autoptr(GError) error = NULL;
    TeamView current_team;
    Report report;
    lead_pin_team(cli->lead, team->team.id);
    if (!ask_team_get(cli->lead, &(TeamGet){0}, &current_team, &error) ||
        !report_compute(cli->lead, &current_team, &(ReportScope){0}, &report, &error) ||
        !report_save(cli->lead, &report, team->charter.report, &error))
        screen_note("%s; `%s` writes it", error->message, lead_hint(cli->lead, "result --report FILE"));
}

/*
 * Returns the display that the settings name, without asking for trust, or DISPLAY_UNSET if they cannot be
 * read.
 */
static Display display_from_settings(Invocation *cli)
{
    Trust trust = lead_trust(cli->lead);
    Preferences preferences;
    trust.confirm = NULL;
    if (!settings_load(NULL, &trust, &preferences, cli->arena, NULL))
        return DISPLAY_UNSET;
    return preferences.all.run.display ? preferences.all.run.display : DISPLAY_AUTO;
}

static bool await_team(Invocation *cli, const TeamView *team, const FollowOptions *options, bool archived,
                       WaitEnd *end, GError **error)
{
    WaitOptions wait = {
        .until = {.tasks = options->tasks,
                  .archived = archived,
                  .or_blocked = !question_is_possible() && !options->wait_when_blocked},
        .timeout = options->timeout,
        .signals_stop_team = !options->leaves_team_on_signal,
        .in_console = options->display == DISPLAY_IN_PROCESS && fullscreen_is_possible(),
        .quiet = options->quiet,
    };
    lead_pin_team(cli->lead, team->team.id);
    WriteBack *write_back = write_back_begin(cli->lead, team);
    bool waited = lead_wait(cli->lead, team, &wait, end, error);
    write_back_end(write_back, waited && end->cause != WAIT_ABANDONED);
    if (!waited)
        return false;
    if (end->cause != WAIT_ABANDONED)
        session_save_report(cli, team);
    if (end->cause != WAIT_ABANDONED && end->team.team.state == TEAM_ARCHIVED)
        local_host_await_exit(cli->lead->home, team->host_key);
    return true;
}

void follow_note_detached(Invocation *cli, const WaitEnd *end)
{
    screen_note("detached; the team goes on. To follow it again: lead attach --team %s",
                end->team.team.spec.name);
    cli->status = STATUS_SIGNALLED(end->signal);
}

static bool report_wait_end(Invocation *cli, const WaitEnd *end, const FollowOptions *options, GError **error)
{
    if (end->cause == WAIT_ABANDONED) {
        follow_note_detached(cli, end);
        return true;
    }
    Report report;
    ReportScope scope = {options->tasks, .settled = end->cause == WAIT_REACHED};
    if (!report_compute(cli->lead, &end->team, &scope, &report, error))
        return false;
    bool says_nothing = options->quiet && end->cause == WAIT_REACHED &&
                        report_status(&report) == STATUS_DONE && !findings_have_alert(report.findings);
    if (says_nothing
            ? options->report_path && !report_save(cli->lead, &report, options->report_path, error)
            : !report_write(cli->lead, &cli->screen, &report, FORMAT_TEXT, options->report_path, error))
        return false;
    if (!options->tasks.len && fflush(cli->screen.out) == 0 && !ferror(cli->screen.out))
        lead_acknowledge_audit(cli->lead, &end->team);

    cli->status = report_status(&report);
    if (end->cause == WAIT_BLOCKED) {
        screen_note("nothing can advance until an approval is answered; the team stays up");
        cli->status = STATUS_BLOCKED;
    } else if (end->cause == WAIT_TIMED_OUT) {
        screen_note("timed out after %s; the team goes on",
                    arena_take(cli->arena, duration_format(options->timeout)));
        cli->status = STATUS_TIMEOUT;
    }
    return true;
}

bool follow_team(Invocation *cli, const TeamView *team, const FollowOptions *options, GError **error)
{
    FollowOptions effective = *options;
    follow_inherit_options(cli, team, &effective);
    if (!options->display && !options->leaves_team_on_signal)
        effective.display = display_from_settings(cli);
    if (options->quiet && effective.display != DISPLAY_TMUX)
        effective.display = DISPLAY_UNSET;
    Panes panes = display_open(cli->lead, team, effective.display);
    /* A run's tmux session lasts as long as the team, so the wait must last as long too. */
    bool until_archived = team->team.spec.one_run && !options->tasks.len;
    display_attach(cli->lead, &panes, until_archived && !options->timeout);
    TeamView current_team = *team;
    WaitEnd end;
    bool waited_ok = (!panes.tmux_session || ask_team_get(cli->lead, &(TeamGet){0}, &current_team, error)) &&
                     await_team(cli, &current_team, &effective, until_archived, &end, error);
    display_close(&panes);
    return waited_ok && report_wait_end(cli, &end, options, error);
}

bool follow_stop(Invocation *cli, const TeamView *team, const FollowOptions *options, GError **error)
{
    WaitEnd end;
    FollowOptions quiet_options = *options;
    follow_inherit_options(cli, team, &quiet_options);
    quiet_options.quiet = true;
    quiet_options.display = DISPLAY_UNSET;
    if (!await_team(cli, team, &quiet_options, true, &end, error))
        return false;
    if (end.cause != WAIT_REACHED)
        return report_wait_end(cli, &end, options, error);
    const Team *ended = &end.team.team;
    g_autofree char *tasks = task_counts_describe(&ended->counts);
    screen_outcome(&cli->screen, &TEAM_VIEW_TYPE, &end.team, "%s team %s; tasks: %s.",
                   ended->stopping.stop == STOP_CANCEL ? "Cancelled" : "Stopped", ended->spec.name, tasks);
    return true;
}
