#include "lead/ops/status.h"

#include "lead/ops/host.h"
#include "schemas/budget.h"

enum {
    MAX_SHOWN_TASKS = 5,
    /* A team may have a million tasks, and the dashboard must not read them all. */
    MAX_PAGES = 4,
};

static const char *phase_of(const Team *team, int64_t warm)
{
    if (team->state != TEAM_RUNNING)
        return enum_name(&TEAM_STATE_TYPE, team->state);
    if (team->open_approvals)
        return "waiting";
    if (team->counts.in_progress || team->counts.pending > team->counts.stuck)
        return "working";
    return warm ? "idle" : "cold";
}

static bool session_status_gather(Lead *lead, const Team *team, MemberList members, SessionStatus *status,
                                  GError **error)
{
    *status = (SessionStatus){.scratchpad_bytes = team->scratchpad_bytes};
    Maybe micro_usd = {0};
    LIST_EACH (member, members) {
        status->warm += member->lifecycle == LIFE_RUNNING;
        status->compactions += member->compactions;
        status->relays += member->relays;
        if (member->tokens.set)
            status->tokens = some(status->tokens.value + member->tokens.value);
        if (member->micro_usd.set)
            micro_usd = some(micro_usd.value + member->micro_usd.value);
    }
    status->cost = micro_usd.set ? arena_take(lead->arena, money_format(micro_usd.value)) : NULL;
    status->phase = phase_of(team, status->warm);
    Feed last;
    if (!ask_feed_read(lead, &(FeedRead){FEED_EVENTS, .after = team->events - 1, .credit = 1}, &last, error))
        return false;
    status->updated_at = last.events.len ? last.events.items[0].at : team->created_at;
    g_autoptr(Pager) files = pager_new(lead->client, OP_LIST_STATE, &(ListState){0});
    while (pager_next(files))
        status->scratchpad_files++;
    return pager_check(files, error);
}

/* Finds the first few failed tasks or, for TASK_PENDING, the first few stuck ones. */
static bool find_problem_tasks(Lead *lead, TaskStatus status, int64_t count, TaskList *found, GError **error)
{
    size_t wanted = (size_t)MIN(count, MAX_SHOWN_TASKS);
    ListTasks request = {
        .status = status, .brief = true, .count = status == TASK_FAILED ? MAX_SHOWN_TASKS : 0};
    g_autoptr(Pager) pager = pager_new(lead->client, OP_LIST_TASKS, &request);
    const TaskPage *page;
    for (int pages = 0; pages < MAX_PAGES && found->len < wanted && (page = pager_next_page(pager)); pages++)
        LIST_EACH (task, page->tasks)
            if (found->len < wanted && task_has_ended(task))
                page_item_copy(OP_LIST_TASKS, task, found, lead->arena);
    return pager_check(pager, error);
}

static bool gather_dashboard(Lead *lead, const TeamView *view, Dashboard *dashboard, GError **error)
{
    const Team *team = &view->team;
    *dashboard = (Dashboard){.team = *view, .lacks_host = lead_lacks_host(lead, view)};
    lead_pin_team(lead, team->id);
    return lead_collect(lead, OP_LIST_MEMBERS, &(ListMembers){0}, &dashboard->members, error) &&
           (!team->spec.session ||
            session_status_gather(lead, team, dashboard->members, &dashboard->session, error)) &&
           find_problem_tasks(lead, TASK_PENDING, team->counts.stuck, &dashboard->stuck, error) &&
           find_problem_tasks(lead, TASK_FAILED, team->counts.failed, &dashboard->failed, error) &&
           (!team->open_approvals ||
            lead_collect(lead, OP_LIST_APPROVALS, &(ListApprovals){0}, &dashboard->approvals, error));
}

bool lead_status(Lead *lead, Dashboard *dashboard, GError **error)
{
    TeamView view;
    TeamPage teams;
    g_autoptr(GError) cause = NULL;
    *dashboard = (Dashboard){0};
    if (lead_get_team(lead, &view, &cause))
        return gather_dashboard(lead, &view, dashboard, error);
    if (error_code(cause) == ERROR_NOT_FOUND && !lead->team.team &&
        ask_list_teams(lead, &(ListTeams){0}, &teams, NULL) && !teams.teams.len)
        return true;
    return fail_with(error, &cause);
}

bool lead_status_of_all(Lead *lead, bool details_archived, DashboardList *dashboards, GError **error)
{
    TeamChoice chosen = lead->team;
    TeamViewList teams = {0};
    bool ok = lead_collect(lead, OP_LIST_TEAMS, &(ListTeams){0}, &teams, error);
    LIST_EACH (view, teams) {
        Dashboard *dashboard = LIST_PUSH(lead->arena, dashboards);
        dashboard->team = *view;
        if (details_archived || view->team.state != TEAM_ARCHIVED)
            ok = ok && gather_dashboard(lead, view, dashboard, error);
    }
    lead_choose_team(lead, &chosen);
    return ok;
}
