#include "lead/code/branches.h"

#include "client/step.h"
#include "lead/paging.h"

bool branches_find_repository(const Invocation *lead, const Codebase *code, Project *project, GError **error)
{
    *project = (Project){git_in(code->root, lead->arena), *code};
    if (git_has_commit(&project->git, code->base))
        return true;
    Git here = git_in(lead->directory, lead->arena);
    project->git.directory = project->code.root = GIT(&here, NULL, "rev-parse", "--show-toplevel");
    return (project->code.root && git_has_commit(&here, code->base)) ||
           fail(error, ERROR_NOT_FOUND,
                "the repository %s is not here; run this in a clone that has commit %.12s", code->root,
                code->base);
}

static bool run_step(Invocation *lead, const char *name, CodeJob job, const char **said, GError **error)
{
    Program program = code_step_program(name, lead->client, job, lead->arena);
    g_auto(GStrv) environment = g_environ_setenv(g_get_environ(), "SQUADBUS_HOME", lead->home, TRUE);
    program.environment = environment;
    char *output = NULL;
    int status = 0;
    if (!program_run(&program, &output, &status, error))
        return false;
    *said = g_strchomp(arena_take(lead->arena, output));
    return !status || fail(error, ERROR_FAILED, "%s", *said);
}

/* While a team works, what its members have finished is on its way to the merge. */
static bool is_at_rest(const Team *team)
{
    return team->state == TEAM_ARCHIVED || (team->spec.one_run && team->open_approvals);
}

static bool is_due(const Parcel *parcel, const Team *team)
{
    if (parcel->delivered || !parcel->commit)
        return false;
    return parcel->kind == PARCEL_SAVED || (parcel->kind == PARCEL_MERGED && parcel->accepted) ||
           (parcel->kind == PARCEL_WORK && is_at_rest(team));
}

static bool read_branches(Invocation *lead, const Team *team, Branches *branches, bool *any_due,
                          GError **error)
{
    *branches = (Branches){0};
    *any_due = false;
    if (!paging_collect(lead, OP_LIST_PARCELS, &(ListParcels){0}, &branches->parcels, error))
        return false;
    g_autoptr(GHashTable) named = g_hash_table_new(g_str_hash, g_str_equal);
    LIST_EACH (parcel, branches->parcels) {
        *any_due |= is_due(parcel, team);
        if (parcel->kind == PARCEL_MERGED && parcel->accepted)
            branches->result = parcel;
        else if (parcel->branch && g_hash_table_add(named, (void *)parcel->branch))
            *LIST_PUSH(lead->arena, &branches->saved) = parcel->branch;
        else if (parcel->kind == PARCEL_SAVED && parcel->error)
            *LIST_PUSH(lead->arena, &branches->saved) =
                arena_printf(lead->arena, "no branch for %s: %s", parcel->member, parcel->error);
    }
    return true;
}

bool branches_update(Invocation *lead, const TeamView *team, Branches *branches, GError **error)
{
    bool any_due;
    *branches = (Branches){0};
    if (!team->charter.code)
        return true;
    if (!read_branches(lead, &team->team, branches, &any_due, error))
        return false;
    /* An archived team may have left a worktree here. */
    if (!any_due && (team->team.state != TEAM_ARCHIVED || !team->host_is_near))
        return true;
    g_autoptr(GError) cause = NULL;
    Project project;
    const char *said = "";
    if (branches_find_repository(lead, team->charter.code, &project, &cause))
        run_step(
            lead, "deliver",
            (CodeJob){.team = team->team.id, .code = &project.code, .everything = is_at_rest(&team->team)},
            &said, &cause);
    if (!read_branches(lead, &team->team, branches, &any_due, error))
        return false;
    if (any_due && cause)
        branches->trouble = arena_take(lead->arena, g_utf8_make_valid(cause->message, -1));
    else if (!cause && *said)
        branches->trouble = said;
    return true;
}

bool branches_announce(Invocation *lead, GError **error)
{
    TeamView team;
    Branches branches;
    if (!invocation_team(lead, &team, error) || !branches_update(lead, &team, &branches, error))
        return false;
    LIST_EACH (branch, branches.saved)
        screen_note("saved work: %s", *branch);
    if (branches.trouble)
        screen_note("some work is not in your repository yet, and `lead result` tries again: %s",
                    branches.trouble);
    return true;
}

bool branches_upload_target(Invocation *lead, const TeamView *team, const Project *project,
                            const char *commit, int64_t *parcel, GError **error)
{
    const char *said;
    if (!run_step(lead, "share", (CodeJob){.team = team->team.id, .code = &project->code, .target = commit},
                  &said, error))
        return false;
    *parcel = g_ascii_strtoll(said, NULL, 10);
    return true;
}

typedef struct {
    Codebase *code;
    Arena *arena;
} Search;

static bool consider_team(void *data, const void *item, G_GNUC_UNUSED GError **error)
{
    const Search *search = data;
    const TeamView *view = item;
    const Codebase *other = view->charter.code;
    if (other && g_str_equal(other->repository, search->code->repository) &&
        (view->team.needs_base || !search->code->earlier_base))
        search->code->earlier_base = arena_text(search->arena, other->base);
    return true;
}

bool branches_find_earlier_base(Invocation *lead, Codebase *code, GError **error)
{
    return paging_visit(lead, OP_LIST_TEAMS, &(ListTeams){0}, consider_team, &(Search){code, lead->arena},
                        error);
}

bool branches_drop_mirror(Invocation *lead, const Codebase *code, GError **error)
{
    Codebase other = {.repository = code->repository};
    const char *said;
    return branches_find_earlier_base(lead, &other, error) &&
           (other.earlier_base || run_step(lead, "prune", (CodeJob){.code = code}, &said, error));
}
