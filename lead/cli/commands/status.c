#include "lead/cli/commands/status.h"

#include <stdio.h>

#include "lead/cli/flags.h"
#include "lead/core/paging.h"
#include "lead/ops/status.h"
#include "lead/ops/task.h"
#include "lead/render/dashboard.h"

enum {
    MOST_TASKS = 5,
    /* A team may have a million tasks, and the dashboard must not cost as much. */
    MOST_PAGES = 4,
};

/* Failed tasks or, of the pending ones, those that are stuck. */
static bool find_troubled(Invocation *lead, TaskStatus status, int64_t count, TaskList *found, GError **error)
{
    size_t wanted = (size_t)MIN(count, MOST_TASKS);
    ListTasks request = {.status = status, .brief = true, .count = status == TASK_FAILED ? MOST_TASKS : 0};
    for (int pages = 0; pages < MOST_PAGES && found->len < wanted; pages++) {
        TaskPage page;
        if (!ask_list_tasks(lead, &request, &page, error))
            return false;
        LIST_EACH (task, page.tasks)
            if (found->len < wanted && task_has_ended(task))
                *LIST_PUSH(lead->arena, found) = *task;
        if (!page.cursor)
            break;
        request.after = page.cursor;
    }
    return true;
}

static bool gather(Invocation *lead, const TeamView *view, Dashboard *dashboard, GError **error)
{
    const Team *team = &view->team;
    *dashboard = (Dashboard){.team = *view, .lacks_host = work_lacks_host(lead, view)};
    invocation_pin_team(lead, team->id);
    return paging_collect(lead, OP_LIST_MEMBERS, &(ListMembers){0}, &dashboard->members, error) &&
           (!team->spec.session ||
            session_status_gather(lead, team, dashboard->members, &dashboard->session, error)) &&
           find_troubled(lead, TASK_PENDING, team->counts.stuck, &dashboard->stuck, error) &&
           find_troubled(lead, TASK_FAILED, team->counts.failed, &dashboard->failed, error) &&
           (!team->open_approvals ||
            paging_collect(lead, OP_LIST_APPROVALS, &(ListApprovals){0}, &dashboard->approvals, error));
}

/* With no team at all and none asked for, the dashboard is empty, which is no error. */
static bool gather_chosen(Invocation *lead, Dashboard *dashboard, GError **error)
{
    TeamView view;
    TeamPage teams;
    g_autoptr(GError) cause = NULL;
    *dashboard = (Dashboard){0};
    if (invocation_team(lead, &view, &cause))
        return gather(lead, &view, dashboard, error);
    if (error_code(cause) == ERROR_NOT_FOUND && !lead->team.team &&
        ask_list_teams(lead, &(ListTeams){0}, &teams, NULL) && !teams.teams.len)
        return true;
    g_propagate_error(error, g_steal_pointer(&cause));
    return false;
}

json_t *status_describe(Invocation *lead, bool all, GError **error)
{
    Dashboard dashboard;
    if (!all)
        return gather_chosen(lead, &dashboard, error) ? dashboard_encode(&dashboard) : NULL;
    TeamChoice chosen = lead->team;
    TeamViewList teams = {0};
    g_autoptr(json_t) list = json_array();
    bool whole = paging_collect(lead, OP_LIST_TEAMS, &(ListTeams){0}, &teams, error);
    LIST_EACH (view, teams)
        if ((whole = whole && gather(lead, view, &dashboard, error)))
            json_array_append_new(list, dashboard_encode(&dashboard));
    invocation_choose_team(lead, &chosen);
    return whole ? g_steal_pointer(&list) : NULL;
}

static void welcome(void)
{
    puts("There is no team yet. To begin:\n\n"
         "  lead run audit          Check this machine's health with a squad of workers\n"
         "  lead blueprint list     See which squads are ready to run\n"
         "  lead team create NAME   Put a team together by hand\n"
         "  lead --help             See every command");
}

static bool print_all(Invocation *lead, GError **error)
{
    TeamViewList teams = {0}, archived = {0};
    if (!paging_collect(lead, OP_LIST_TEAMS, &(ListTeams){0}, &teams, error))
        return false;
    const char *gap = "";
    LIST_EACH (view, teams) {
        Dashboard dashboard;
        if (view->team.state == TEAM_ARCHIVED) {
            *LIST_PUSH(lead->arena, &archived) = *view;
            continue;
        }
        if (!gather(lead, view, &dashboard, error))
            return false;
        fputs(gap, stdout);
        dashboard_print(&lead->screen, &dashboard, true);
        gap = "\n";
    }
    if (archived.len)
        fputs(gap, stdout);
    screen_list(&lead->screen, &TEAM_FORMAT, &archived, NULL);
    if (!teams.len)
        welcome();
    return true;
}

static bool run_status(Invocation *lead, GError **error)
{
    bool all = flag_is_set(lead, "all");
    if (lead->screen.json) {
        json_t *status = status_describe(lead, all, error);
        if (status)
            screen_document(&lead->screen, status);
        return status != NULL;
    }
    if (all)
        return print_all(lead, error);
    Dashboard dashboard;
    if (!gather_chosen(lead, &dashboard, error))
        return false;
    if (dashboard.team.team.id)
        dashboard_print(&lead->screen, &dashboard, flag_is_set(lead, "team"));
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
