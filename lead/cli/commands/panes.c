/* The commands behind tmux panes and the `notify` setting. */
#include "lead/panes/panes.h"
#include "base/clock.h"
#include "lead/cli/flags.h"
#include "lead/ops/notifier.h"
#include "lead/panes/manager.h"
#include "lead/render/listing.h"

static bool run_panes(Invocation *cli, GError **error)
{
    PaneManagerOptions options = {.tmux_session = flag_text(cli, "session"),
                                  .columns = flag_text(cli, "columns"),
                                  .rows = flag_text(cli, "rows"),
                                  .ends_with_input = flag_is_set(cli, "tied"),
                                  .skips_commands = g_strcmp0(flag_text(cli, "keep"), "auto") == 0};
    if (flag_is_set(cli, "keep"))
        return pane_manager_run(cli->lead, &options, error);
    if (options.tmux_session || options.columns || options.rows || options.ends_with_input)
        return fail(error, ERROR_INVALID, "these flags need --keep; `lead panes` alone opens the panes");
    TeamView team;
    if (!lead_get_team(cli->lead, &team, error))
        return false;
    if (team.team.state == TEAM_ARCHIVED)
        return fail(error, ERROR_CONFLICT, "team %s has ended; `%s` shows what a member did",
                    team.team.spec.name, lead_hint(cli->lead, "logs NAME"));
    if (!display_leave_open(cli->lead, &team, error))
        return false;
    screen_outcome(&cli->screen, &TEAM_VIEW_TYPE, &team,
                   "Each running member of %s gets a pane, until the team ends.", team.team.spec.name);
    return true;
}

static bool run_notifier(Invocation *cli, GError **error)
{
    int64_t timeout = MINUTE;
    return flag_duration(cli, "timeout", &timeout, error) &&
           notifier_run(cli->lead, flag_text(cli, "host"), flag_text(cli, "since"), timeout, error);
}

static const OptionGroup NOTIFIER_OPTIONS = {
    .options = (const Option[]){{"host", "KEY",
                                 "The team whose local host has this key, once standard input ends", 0},
                                {"since", "SEQ", "With --host: begin after this event", 0},
                                {"timeout", "DURATION", "Kill a command that has run for this long (1m)", 0},
                                {0}},
};

static const OptionGroup PANE_MANAGER_OPTIONS = {
    .title = "For the process that lead starts to keep the panes",
    .options =
        (const Option[]){
            {"keep", "DISPLAY", "Be that process, and choose the members as `tmux` or `auto` does", 0},
            {"tied", NULL, "End when standard input does", 0},
            {"session", "SESSION", "Make this tmux session for the panes", 0},
            {"columns", "N", "Its width", 0},
            {"rows", "N", "Its height", 0},
            {0},
        },
};

const Command PANES_COMMANDS[] = {
    {
        .name = "panes",
        .summary = "Give each running member a tmux pane, until the team ends",
        .details =
            "It does for any live team what --display tmux does for a run, and returns at once. Each "
            "pane runs `lead view`, and closing one stops nothing. Outside tmux it makes a session, and says "
            "how to attach.",
        .example = "lead panes",
        .groups = {&PANE_MANAGER_OPTIONS},
        .run = run_panes,
    },
    {
        .name = "notifier",
        .summary = "Run the team's notify command for its events (started by lead)",
        .details = "It ends with the team, or at once if the team has a notifier. One that was killed is "
                   "started again by `lead attach`, and goes on where it was.",
        .example = "lead notifier --team build",
        .groups = {&NOTIFIER_OPTIONS},
        .run = run_notifier,
    },
    {0},
};
