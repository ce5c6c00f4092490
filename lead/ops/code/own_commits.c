#include "lead/ops/code/own_commits.h"

#include "base/text_list.h"
#include "lead/ops/code/user_branch.h"

static const char *team_branch_of(const Parcel *parcel)
{
    return parcel->kind == PARCEL_MERGED ? parcel->branch : parcel->own_branch;
}

/* The user may have deleted the team's branch, and a later team have made one of that name. */
static bool is_still_the_teams(const Project *project, const Branches *branches, const char *branch)
{
    TextList reflog = user_branch_reflog(project, branch);
    LIST_EACH (parcel, branches->parcels)
        if (g_strcmp0(team_branch_of(parcel), branch) == 0 && text_list_has(reflog, parcel->commit))
            return true;
    return !reflog.len;
}

/* `last` is the latest that the team knows of its branch. */
static bool take_in_branch(Lead *lead, const TeamView *team, const Project *project, const Branches *branches,
                           const Parcel *last, GError **error)
{
    const char *branch = team_branch_of(last), *tip = user_branch_tip(project, branch, NULL);
    if (!tip || g_str_equal(tip, last->commit) || !is_still_the_teams(project, branches, branch))
        return true;
    Parcel target = {.commit = tip, .own_branch = branch};
    if (!git_contains(&project->git, tip, last->commit))
        *LIST_PUSH(lead->arena, &target.replaces) = last->commit;
    return branches_upload_target(lead, team, project, target, &(int64_t){0}, error);
}

bool own_commits_take_in(Lead *lead, TeamView *team, GError **error)
{
    Branches branches;
    Project project;
    if (!branches_follow_move(lead, team, error))
        return false;
    if (!team->charter.code || lead->is_model ||
        (!team->team.starts.len && team->team.state != TEAM_ARCHIVED) ||
        !branches_find_repository(lead, team->charter.code, &project, NULL))
        return true;
    lead_pin_team(lead, team->team.id);
    if (!branches_update(lead, team, &branches, error))
        return false;
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = branches.parcels.len; i--;) {
        const Parcel *parcel = &branches.parcels.items[i];
        if (team_branch_of(parcel) && g_hash_table_add(seen, (void *)team_branch_of(parcel)) &&
            !take_in_branch(lead, team, &project, &branches, parcel, error))
            return false;
    }
    return true;
}
