#include "lead/ops/session.h"

#include "lead/core/paging.h"

typedef struct {
    const char *directory;
    int64_t id, count;
} SessionSearch;

static bool count_session(void *data, const void *item, G_GNUC_UNUSED GError **error)
{
    SessionSearch *search = data;
    const TeamView *view = item;
    if (view->team.spec.session && view->team.state == TEAM_RUNNING &&
        !g_strcmp0(view->charter.directory, search->directory))
        *search = (SessionSearch){search->directory, view->team.id, search->count + 1};
    return true;
}

bool session_choose(Invocation *lead, TeamView *team, GError **error)
{
    g_autoptr(GError) cause = NULL;
    SessionSearch search = {.directory = lead->directory};
    if (invocation_team(lead, team, &cause))
        return true;
    if (error_code(cause) != ERROR_CONFLICT ||
        !paging_visit(lead, OP_LIST_TEAMS, &(ListTeams){0}, count_session, &search, NULL) ||
        search.count != 1) {
        g_propagate_error(error, g_steal_pointer(&cause));
        return false;
    }
    invocation_pin_team(lead, search.id);
    return invocation_team(lead, team, error);
}
