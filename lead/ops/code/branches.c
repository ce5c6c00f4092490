#include "lead/ops/code/branches.h"

#include "base/text_list.h"
#include "client/step.h"
#include "lead/core/foreign_team.h"
#include "lead/ops/code/user_branch.h"

/* The user may have amended the base commit and pruned it, so the repository's identity counts too. */
static bool is_repository_of(const Git *git, const Codebase *code)
{
    return git_has_commit(git, code->base) ||
           (code->identity && g_strcmp0(project_identity(git), code->identity) == 0);
}

bool branches_find_repository(const Lead *lead, const TeamView *team, Project *project, GError **error)
{
    const Codebase *code = team->charter.code;
    *project = (Project){git_in(code->root, lead->arena), *code};
    if (!team_check_not_foreign(team, "bring its work into a repository", error))
        return false;
    if (is_repository_of(&project->git, code))
        return true;
    Git here = git_in(lead->directory, lead->arena);
    project->git.directory = project->code.root = GIT(&here, NULL, "rev-parse", "--show-toplevel");
    return (project->code.root && is_repository_of(&here, code)) ||
           fail(
               error, ERROR_NOT_FOUND,
               "the repository %s is not here; run this where it now is, or in a clone that has commit %.12s",
               code->root, code->base);
}

/* If the team's repository has moved to this directory, tells the broker. */
static bool branches_follow_move(Lead *lead, TeamView *team, GError **error)
{
    const Codebase *code = team->charter.code;
    Project project;
    if (!code || lead->is_model || !team->host_is_near ||
        !branches_find_repository(lead, team, &project, NULL) || g_str_equal(project.code.root, code->root))
        return true;
    project.code.identity = project_identity(&project.git);
    lead_pin_team(lead, team->team.id);
    return ask_codebase_set(lead, &(CodebaseSet){&project.code}, team, error);
}

bool branches_run_step(Lead *lead, const char *name, CodeJob job, const char **step_output, GError **error)
{
    Program program = code_step_program(name, lead->client, job, lead->arena);
    g_auto(GStrv) environment = g_environ_setenv(g_get_environ(), "SQUADBUS_HOME", lead->home, TRUE);
    program.environment = environment;
    char *output = NULL;
    int status = 0;
    if (!program_run(&program, &output, &status, error))
        return false;
    *step_output = g_strchomp(arena_take(lead->arena, output));
    return !status || fail(error, ERROR_FAILED, "%s", *step_output);
}

/*
 * While a team works, its members' finished commits still go to the merge, and get no branches of their own.
 */
static bool is_team_at_rest(const Team *team)
{
    return team->state == TEAM_ARCHIVED || (team->spec.one_run && team->open_approvals);
}

static bool needs_delivery(const Parcel *parcel, const Team *team)
{
    if (parcel->delivered || !parcel->commit)
        return false;
    return parcel->kind == PARCEL_SAVED || (parcel->kind == PARCEL_MERGED && parcel->accepted) ||
           (parcel->kind == PARCEL_WORK && is_team_at_rest(team));
}

static bool read_branches(Lead *lead, const Team *team, Branches *branches, bool *any_undelivered,
                          GError **error)
{
    *branches = (Branches){0};
    *any_undelivered = false;
    if (!lead_collect(lead, OP_LIST_PARCELS, &(ListParcels){0}, &branches->parcels, error))
        return false;
    g_autoptr(GHashTable) seen_branches = g_hash_table_new(g_str_hash, g_str_equal);
    LIST_EACH (parcel, branches->parcels) {
        *any_undelivered |= needs_delivery(parcel, team);
        if (parcel->kind == PARCEL_MERGED && parcel->accepted)
            branches->result = parcel;
        else if (parcel->branch && g_hash_table_add(seen_branches, (void *)parcel->branch))
            *LIST_PUSH(lead->arena, &branches->saved) = parcel->branch;
        else if (parcel->kind == PARCEL_SAVED && parcel->error)
            *LIST_PUSH(lead->arena, &branches->saved) =
                arena_printf(lead->arena, "no branch for %s: %s", parcel->member, parcel->error);
    }
    return true;
}

static bool update_branches(Lead *lead, const TeamView *team, Signing signing, Branches *branches,
                            GError **error)
{
    bool any_undelivered;
    *branches = (Branches){0};
    if (!team->charter.code)
        return true;
    if (!read_branches(lead, &team->team, branches, &any_undelivered, error))
        return false;
    g_autoptr(GError) cause = NULL;
    Project project;
    bool must_sign = signing == SIGNING_ANY && branches->result && !branches->result->copy_of &&
                     branches_find_repository(lead, team, &project, NULL) && git_signs_commits(&project.git);
    /* An archived team may have left a worktree here. */
    if (!any_undelivered && !must_sign && (team->team.state != TEAM_ARCHIVED || !team->host_is_near))
        return true;
    const char *step_output = "";
    CodeJob job = {.team = team->team.id,
                   .code = &project.code,
                   .signing = signing,
                   .everything = is_team_at_rest(&team->team)};
    bool is_result_new = branches->result && !branches->result->delivered;
    if (branches_find_repository(lead, team, &project, &cause))
        branches_run_step(lead, "deliver", job, &step_output, &cause);
    if (!read_branches(lead, &team->team, branches, &any_undelivered, error))
        return false;
    if (must_sign && cause)
        return fail(error, ERROR_FAILED, "%s", cause->message);
    if (is_result_new && !cause && !must_sign && !branches->result->copy_of &&
        git_signs_commits(&project.git))
        lead_note(
            lead,
            "the team's commits are not signed yet; `lead merge --into` and `lead pr --create` sign them");
    if (any_undelivered && cause)
        branches->delivery_error = arena_take(lead->arena, g_utf8_make_valid(cause->message, -1));
    else if (!cause && *step_output)
        branches->delivery_error = step_output;
    return true;
}

/* A model may not use the user's signing key. */
bool branches_update(Lead *lead, const TeamView *team, Branches *branches, GError **error)
{
    return update_branches(lead, team, lead->is_model ? SIGNING_UNSET : SIGNING_NEW, branches, error);
}

bool branches_update_signed(Lead *lead, const TeamView *team, Branches *branches, GError **error)
{
    return update_branches(lead, team, SIGNING_ANY, branches, error);
}

bool branches_announce(Lead *lead, GError **error)
{
    TeamView team;
    Branches branches;
    if (!lead_get_team(lead, &team, error) || !branches_update(lead, &team, &branches, error))
        return false;
    LIST_EACH (branch, branches.saved)
        lead_note(lead, "saved work: %s", *branch);
    if (branches.delivery_error)
        lead_note(lead, "some work is not in your repository yet, and `lead result` tries again: %s",
                  branches.delivery_error);
    return true;
}

bool branches_upload_target(Lead *lead, const TeamView *team, const Project *project, Parcel target,
                            int64_t *parcel, GError **error)
{
    const char *step_output;
    target.kind = target.copy_of ? PARCEL_MERGED : PARCEL_TARGET;
    if (!branches_run_step(lead, "share",
                           (CodeJob){.team = team->team.id, .code = &project->code, .target = &target},
                           &step_output, error))
        return false;
    *parcel = g_ascii_strtoll(step_output, NULL, 10);
    return true;
}

bool branches_find_earlier_base(Lead *lead, Codebase *code, GError **error)
{
    g_autoptr(Pager) teams = lead_pager(lead, OP_LIST_TEAMS, &(ListTeams){0}, error);
    for (const TeamView *view; teams && (view = pager_next(teams));) {
        const Codebase *other = view->charter.code;
        if (other && !team_is_foreign(view) && g_str_equal(other->repository, code->repository) &&
            (view->team.code.needs_base || !code->earlier_base)) {
            code->earlier_base = arena_text(lead->arena, other->base);
            code->earlier_snapshot = arena_text(lead->arena, other->snapshot);
        }
    }
    return teams && pager_check(teams, error);
}

bool branches_drop_mirror(Lead *lead, const Codebase *code, GError **error)
{
    Codebase other = {.repository = code->repository};
    const char *step_output;
    return branches_find_earlier_base(lead, &other, error) &&
           (other.earlier_base ||
            branches_run_step(lead, "prune", (CodeJob){.code = code}, &step_output, error));
}

static const char *team_branch_of(const Parcel *parcel)
{
    return parcel->kind == PARCEL_MERGED ? parcel->branch : parcel->own_branch;
}

/* The user may have deleted the team's branch, and a later team may have made one of the same name. */
static bool branch_belongs_to_team(const Project *project, const Branches *branches, const char *branch)
{
    TextList reflog = user_branch_reflog(project, branch);
    LIST_EACH (parcel, branches->parcels)
        if (g_strcmp0(team_branch_of(parcel), branch) == 0 && text_list_has(reflog, parcel->commit))
            return true;
    return !reflog.len;
}

/* `last` is the latest commit of the branch that the team knows. */
static bool adopt_branch_commits(Lead *lead, const TeamView *team, const Project *project,
                                 const Branches *branches, const Parcel *last, GError **error)
{
    const char *branch = team_branch_of(last), *tip = user_branch_tip(project, branch, NULL);
    if (!tip || g_str_equal(tip, last->commit) || !branch_belongs_to_team(project, branches, branch))
        return true;
    Parcel target = {.commit = tip, .own_branch = branch};
    if (!git_contains(&project->git, tip, last->commit))
        *LIST_PUSH(lead->arena, &target.replaces) = last->commit;
    return branches_upload_target(lead, team, project, target, &(int64_t){0}, error);
}

bool adopt_user_commits(Lead *lead, TeamView *team, GError **error)
{
    Branches branches;
    Project project;
    if (!branches_follow_move(lead, team, error))
        return false;
    if (!team->charter.code || lead->is_model ||
        (!team->team.code.starts.len && team->team.state != TEAM_ARCHIVED) ||
        !branches_find_repository(lead, team, &project, NULL))
        return true;
    lead_pin_team(lead, team->team.id);
    if (!branches_update(lead, team, &branches, error))
        return false;
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = branches.parcels.len; i--;) {
        const Parcel *parcel = &branches.parcels.items[i];
        if (team_branch_of(parcel) && g_hash_table_add(seen, (void *)team_branch_of(parcel)) &&
            !adopt_branch_commits(lead, team, &project, &branches, parcel, error))
            return false;
    }
    return true;
}
