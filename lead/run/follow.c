#include "lead/run/follow.h"

#include <signal.h>

#include "base/clock.h"
#include "client/local_host.h"
#include "lead/display/display.h"
#include "lead/display/takeover.h"
#include "lead/plans/write_back.h"
#include "lead/preferences.h"
#include "lead/report/deliver.h"
#include "lead/run/vigil.h"
#include "lead/session/terms.h"
#include "lead/view/records.h"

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
                       VigilEnd *end, GError **error)
{
    VigilTerms terms = {
        .until = {.tasks = options->tasks,
                  .archived = archived,
                  .or_blocked = !user_can_be_asked() && !options->wait_when_blocked},
        .timeout = options->timeout,
        .in_charge = !options->bystander,
        .in_console = options->display == DISPLAY_IN_PROCESS && takeover_is_possible(),
        .quiet = options->quiet,
    };
    invocation_pin_team(lead, team->team.id);
    WriteBack *back = write_back_begin(lead, team);
    bool kept = vigil_keep(lead, team, &terms, end, error);
    write_back_end(back, kept && end->cause != VIGIL_LEFT);
    if (!kept)
        return false;
    if (end->cause != VIGIL_LEFT)
        session_save_report(lead, team);
    if (end->cause != VIGIL_LEFT && end->team.team.state == TEAM_ARCHIVED)
        local_host_await_exit(lead->home, team->host_key);
    return true;
}

static bool conclude(Invocation *lead, const VigilEnd *end, const FollowOptions *options, GError **error)
{
    const char *name = end->team.team.spec.name;
    if (end->cause == VIGIL_LEFT) {
        screen_note("detached; the team goes on. To follow it again: lead attach --team %s", name);
        lead->status = STATUS_SIGNALLED(end->signal);
        return true;
    }
    Report report;
    ReportScope scope = {options->tasks, .settled = end->cause == VIGIL_REACHED};
    if (!report_compute(lead, &end->team, &scope, &report, error))
        return false;
    if (options->quiet && end->cause == VIGIL_REACHED && report_status(&report) == STATUS_DONE)
        return !options->report_path || report_save(lead, &report, options->report_path, error);
    if (!report_deliver(lead, &report, FORMAT_TEXT, options->report_path, error))
        return false;

    lead->status = report_status(&report);
    if (end->cause == VIGIL_BLOCKED) {
        screen_note("nothing can advance until an approval is answered; the team stays up");
        lead->status = STATUS_BLOCKED;
    } else if (end->cause == VIGIL_TIMED_OUT) {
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
    VigilEnd end;
    bool awaited = (!panes.session || ask_team_get(lead, &(TeamGet){0}, &now, error)) &&
                   await_team(lead, &now, &chosen, to_its_end, &end, error);
    display_close(&panes);
    return awaited && conclude(lead, &end, options, error);
}

bool follow_stop(Invocation *lead, const TeamView *team, const FollowOptions *options, GError **error)
{
    VigilEnd end;
    FollowOptions hushed = *options;
    session_terms_inherit(lead, team, &hushed);
    hushed.quiet = true;
    hushed.display = DISPLAY_UNSET;
    if (!await_team(lead, team, &hushed, true, &end, error))
        return false;
    if (end.cause != VIGIL_REACHED)
        return conclude(lead, &end, options, error);
    const Team *ended = &end.team.team;
    g_autofree char *tasks = task_counts_describe(&ended->counts);
    view_outcome(&lead->screen, &TEAM_VIEW_TYPE, &end.team, "%s team %s; tasks: %s.",
                 ended->stop == STOP_CANCEL ? "Cancelled" : "Stopped", ended->spec.name, tasks);
    return true;
}
