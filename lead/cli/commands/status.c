#include <stdio.h>

#include "lead/cli/flags.h"
#include "lead/render/dashboard.h"

static void welcome(void)
{
    puts("There is no team yet. To begin:\n\n"
         "  lead run audit          Check this machine's health with a squad of workers\n"
         "  lead blueprint list     See which squads are ready to run\n"
         "  lead team create NAME   Put a team together by hand\n"
         "  lead --help             See every command");
}

static bool print_all(Invocation *cli, GError **error)
{
    DashboardList teams = {0};
    TeamViewList archived = {0};
    if (!lead_status_of_all(cli->lead, false, &teams, error))
        return false;
    const char *gap = "";
    LIST_EACH (dashboard, teams) {
        if (dashboard->team.team.state == TEAM_ARCHIVED) {
            *LIST_PUSH(cli->arena, &archived) = dashboard->team;
            continue;
        }
        fputs(gap, stdout);
        dashboard_print(&cli->screen, dashboard, true);
        gap = "\n";
    }
    if (archived.len)
        fputs(gap, stdout);
    screen_list(&cli->screen, &TEAM_FORMAT, &archived, NULL);
    if (!teams.len)
        welcome();
    return true;
}

static bool run_status(Invocation *cli, GError **error)
{
    bool all = flag_is_set(cli, "all");
    if (cli->screen.json) {
        json_t *status = status_describe(cli->lead, all, error);
        if (status)
            screen_document(&cli->screen, status);
        return status != NULL;
    }
    if (all)
        return print_all(cli, error);
    Dashboard dashboard;
    if (!lead_status(cli->lead, &dashboard, error))
        return false;
    if (dashboard.team.team.id)
        dashboard_print(&cli->screen, &dashboard, flag_is_set(cli, "team"));
    else
        welcome();
    return true;
}

const Command STATUS_COMMANDS[] = {
    {
        .name = "status",
        .summary = "Show how the team is doing, and what waits for you",
        .example = "lead status\nlead status --all",
        .groups = {OPTIONS({"all", NULL, "Every team, wherever it was made", 0})},
        .run = run_status,
    },
    {0},
};
