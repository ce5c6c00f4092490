#include "lead/cli/follow.h"

#include <signal.h>

#include "base/clock.h"
#include "client/local_host.h"
#include "lead/cli/preferences.h"
#include "lead/cli/session_flags.h"
#include "lead/ops/wait.h"
#include "lead/panes/fullscreen_child.h"
#include "lead/panes/panes.h"
#include "lead/plans/write_back.h"
#include "lead/render/records.h"
#include "lead/render/report/write.h"

/* As a shell reports a death by that signal. */
#define STATUS_SIGNALLED(number) ((ExitStatus)(128 + (number)))

bool follow_options_check(const FollowOptions *options, GError **error)
{
    return report_file_check(options->report_path, error) && display_check(options->display, error);
}

void follow_hold_signals(void)
{
    sigset_t held;
    sigemptyset(&held);
    sigaddset(&held, SIGINT);
    sigaddset(&held, SIGTERM);
    sigprocmask(SIG_BLOCK, &held, NULL);
}

static bool await_team(Invocation *lead, const TeamView *team, const FollowOptions *options, bool archived,
                       WaitEnd *end, GError **error)
{
    WaitOptions terms = {
        .until = {.tasks = options->tasks,
                  .archived = archived,
                  .or_blocked = !user_can_be_asked() && !options->wait_when_blocked},
        .timeout = options->timeout,
        .in_charge = !options->bystander,
        .in_console = options->display == DISPLAY_IN_PROCESS && fullscreen_is_possible(),
        .quiet = options->quiet,
    };
    invocation_pin_team(lead, team->team.id);
    WriteBack *back = write_back_begin(lead, team);
    bool kept = lead_wait(lead, team, &terms, end, error);
    write_back_end(back, kept && end->cause != WAIT_LEFT);
    if (!kept)
        return false;
    if (end->cause != WAIT_LEFT)
        session_save_report(lead, team);
    if (end->cause != WAIT_LEFT && end->team.team.state == TEAM_ARCHIVED)
        local_host_await_exit(lead->home, team->host_key);
    return true;
}

static bool conclude(Invocation *lead, const WaitEnd *end, const FollowOptions *options, GError **error)
{
    const char *name = end->team.team.spec.name;
    if (end->cause == WAIT_LEFT) {
        screen_note("detached; the team goes on. To follow it again: lead attach --team %s", name);
        lead->status = STATUS_SIGNALLED(end->signal);
        return true;
    }
    Report report;
    ReportScope scope = {options->tasks, .settled = end->cause == WAIT_REACHED};
    if (!report_compute(lead, &end->team, &scope, &report, error))
        return false;
    if (options->quiet && end->cause == WAIT_REACHED && report_status(&report) == STATUS_DONE)
        return !options->report_path || report_save(lead, &report, options->report_path, error);
    if (!report_write(lead, &report, FORMAT_TEXT, options->report_path, error))
        return false;

    lead->status = report_status(&report);
    if (end->cause == WAIT_BLOCKED) {
        screen_note("nothing can advance until an approval is answered; the team stays up");
        lead->status = STATUS_BLOCKED;
    } else if (end->cause == WAIT_TIMED_OUT) {
        screen_note("timed out after %s; the team goes on",
                    arena_take(lead->arena, duration_format(options->timeout)));
        lead->status = STATUS_TIMEOUT;
    }
    return true;
}

bool follow_team(Invocation *lead, const TeamView *team, const FollowOptions *options, GError **error)
{
    FollowOptions chosen = *options;
    session_terms_inherit(lead, team, &chosen);
    if (!options->display && !options->bystander)
        chosen.display = display_preferred(lead);
    if (options->quiet && chosen.display != DISPLAY_TMUX)
        chosen.display = DISPLAY_UNSET;
    Panes panes = display_open(lead, team, chosen.display);
    /* The session lasts as long as the team, and so must the wait. */
    bool to_its_end = team->team.spec.one_run && !options->tasks.len;
    display_visit(&panes, to_its_end && !options->timeout);
    TeamView now = *team;
    WaitEnd end;
    bool awaited = (!panes.session || ask_team_get(lead, &(TeamGet){0}, &now, error)) &&
                   await_team(lead, &now, &chosen, to_its_end, &end, error);
    display_close(&panes);
    return awaited && conclude(lead, &end, options, error);
}

bool follow_stop(Invocation *lead, const TeamView *team, const FollowOptions *options, GError **error)
{
    WaitEnd end;
    FollowOptions hushed = *options;
    session_terms_inherit(lead, team, &hushed);
    hushed.quiet = true;
    hushed.display = DISPLAY_UNSET;
    if (!await_team(lead, team, &hushed, true, &end, error))
        return false;
    if (end.cause != WAIT_REACHED)
        return conclude(lead, &end, options, error);
    const Team *ended = &end.team.team;
    g_autofree char *tasks = task_counts_describe(&ended->counts);
    screen_outcome(&lead->screen, &TEAM_VIEW_TYPE, &end.team, "%s team %s; tasks: %s.",
                   ended->stop == STOP_CANCEL ? "Cancelled" : "Stopped", ended->spec.name, tasks);
    return true;
}
