#include "lead/code/merging.h"

#include "base/text.h"
#include "client/local_host.h"
#include "lead/founding.h"
#include "lead/paging.h"
#include "lead/work.h"
#include "schemas/duties.h"
#include "schemas/names.h"

typedef LIST_OF(const Parcel *) Work;

static Work work_outside(const Parcel *result, const Branches *branches, Arena *arena)
{
    g_autoptr(GHashTable) merged = g_hash_table_new(NULL, NULL);
    Work work = {0};
    if (result)
        LIST_EACH (id, result->needs)
            g_hash_table_add(merged, GINT_TO_POINTER(*id));
    LIST_EACH (parcel, branches->parcels)
        if (parcel->kind == PARCEL_WORK && parcel->accepted &&
            !g_hash_table_contains(merged, GINT_TO_POINTER(parcel->id)))
            *LIST_PUSH(arena, &work) = parcel;
    return work;
}

/* Whether some accepted work is not in the result. */
static bool merge_is_due(const Branches *branches)
{
    g_autoptr(Arena) arena = arena_new();
    return work_outside(branches->result, branches, arena).len > 0;
}

/* A conflict with the user's branch has to be resolved after they have said yes. */
static bool check_nothing_new(Invocation *lead, const Parcel *shown, const Branches *branches, GError **error)
{
    Work work = work_outside(shown, branches, lead->arena);
    LIST_EACH (parcel, work) {
        Task task;
        if (!ask_task_get(lead, &(TaskGet){(*parcel)->task}, &task, error))
            return false;
        if (task.spec.duty != DUTY_RESOLVE)
            return fail(error, ERROR_CONFLICT,
                        "the team has done more work than this shows; `lead merge --into` merges all of it");
    }
    return true;
}

static const char *branch_tip(const Project *project, const char *branch, GError **error)
{
    const char *ref = arena_printf(project->git.arena, "refs/heads/%s", branch);
    const char *tip = GIT(&project->git, NULL, "show-ref", "--verify", "--hash", ref);
    if (!tip)
        error_set(error, ERROR_NOT_FOUND, "--into: the repository %s has no branch '%.80s'",
                  project->code.root, branch);
    return tip;
}

/* A branch that has moved on is merged as the members' work is: with gates, and a conflict as a task. */
static bool choose_target(Invocation *lead, const TeamView *team, const Branches *branches, const char *into,
                          int64_t *target, GError **error)
{
    Project project;
    const char *tip = branches_find_repository(lead, team->charter.code, &project, error)
                          ? branch_tip(&project, into, error)
                          : NULL;
    if (!tip)
        return false;
    const char *result = branches->result ? branches->result->commit : project.code.base;
    if (git_contains(&project.git, result, tip) ||
        (!merge_is_due(branches) && git_contains(&project.git, tip, result)))
        return true;
    if (!GIT(&project.git, NULL, "merge-base", tip, project.code.base))
        return fail(error, ERROR_CONFLICT, "--into: %s has no history in common with the team's work", into);
    return branches_upload_target(lead, team, &project, tip, target, error);
}

static bool describe_merger(Invocation *lead, MemberSpec *merger, GError **error)
{
    MemberList members = {0};
    if (!paging_collect(lead, OP_LIST_MEMBERS, &(ListMembers){0}, &members, error))
        return false;
    MemberSpecList specs = {0};
    LIST_EACH (member, members)
        *LIST_PUSH(lead->arena, &specs) = member->spec;
    *merger = merger_of(specs, lead->arena);
    /* The user is here now, and the hosts that did the work may not be. */
    merger->hosts = (TextList){0};
    return true;
}

/* `task` is 0 if there is nothing to do; else `team` is live, and the task is to be waited for. */
static bool merge_begin(Invocation *lead, TeamView *team, const char *into, int64_t *task, GError **error)
{
    Branches branches;
    MemberSpec merger;
    TeamMerge request = {.merger = &merger};
    *task = 0;
    if (!team->charter.code)
        return fail(error, ERROR_CONFLICT,
                    "team %s has nothing to merge: no member had a worktree, so all work is in %s",
                    team->team.spec.name, team->charter.directory);
    if (!branches_update(lead, team, &branches, error))
        return false;
    if (!branches.result && !merge_is_due(&branches))
        return fail(error, ERROR_CONFLICT,
                    "team %s has nothing to merge: no task has completed with a change",
                    team->team.spec.name);
    if (into && !choose_target(lead, team, &branches, into, &request.target, error))
        return false;
    if (!request.target && !merge_is_due(&branches))
        return true;
    if (!describe_merger(lead, &merger, error) ||
        !(team->team.state == TEAM_ARCHIVED
              ? found_team_for_merge(lead, &request, team, error)
              : work_ensure_host(lead, team, error) && ask_team_merge(lead, &request, team, error)))
        return false;
    *task = team->team.counts.tasks;
    return true;
}

/* Only ever a fast-forward, so the branch gets exactly what passed the gates. */
static bool merge_into(Invocation *lead, const TeamView *team, const char *into, const Parcel *shown,
                       GError **error)
{
    Branches branches;
    Project project;
    if (!branches_update(lead, team, &branches, error) ||
        (shown && !check_nothing_new(lead, shown, &branches, error)) ||
        !branches_find_repository(lead, team->charter.code, &project, error))
        return false;
    if (!branches.result || !branches.result->delivered)
        return fail(error, ERROR_FAILED, "the result is not in your repository: %s",
                    branches.trouble ? branches.trouble : "nothing was merged");
    const char *result = branches.result->commit, *tip = branch_tip(&project, into, error);
    if (!tip || git_contains(&project.git, tip, result))
        return tip != NULL;
    if (!git_contains(&project.git, result, tip))
        return fail(error, ERROR_CONFLICT, "%s has moved meanwhile; run this again", into);
    const char *ref = arena_printf(lead->arena, "refs/heads/%s", into);
    const char *place = GIT(&project.git, NULL, "for-each-ref", "--count=1", "--format=%(worktreepath)", ref);
    Git there = git_in(place, lead->arena);
    g_autoptr(GError) cause = NULL;
    if (text_is_empty(place) ? GIT(&project.git, &cause, "update-ref", "-m", "lead merge", ref, result, tip)
                             : GIT(&there, &cause, "merge", "--quiet", "--ff-only", "--no-autostash",
                                   "--no-overwrite-ignore", result))
        return true;
    return fail(error, ERROR_CONFLICT, "%s stays as it was, and %s has the result. %s", into,
                branches.result->branch, cause->message);
}

bool merge_await(Invocation *lead, TeamView *team, int64_t id, VigilTerms terms, MergeEnd *end,
                 GError **error)
{
    terms.until.archived = team->team.merging_after != OUTCOME_UNSET;
    terms.until.tasks = (IntList){&id, 1, 1};
    VigilEnd reached;
    Task task;
    if (!vigil_keep(lead, team, &terms, &reached, error) || !ask_task_get(lead, &(TaskGet){id}, &task, error))
        return false;
    *team = reached.team;
    *end = (MergeEnd){reached.cause, task.status == TASK_COMPLETED};
    if (team->team.state == TEAM_ARCHIVED)
        local_host_await_exit(lead->home, team->host_key);
    return true;
}

bool merge_run(Invocation *lead, TeamView *team, const char *into, VigilTerms terms, MergeEnd *end,
               GError **error)
{
    int64_t task;
    *end = (MergeEnd){VIGIL_REACHED, true};
    return merge_begin(lead, team, into, &task, error) &&
           (!task || merge_await(lead, team, task, terms, end, error)) &&
           (!end->is_merged || !into || merge_into(lead, team, into, NULL, error));
}

bool merge_branch_has(Invocation *lead, const TeamView *team, const char *into, const Parcel *result,
                      bool *has, GError **error)
{
    Project project;
    const char *tip = branches_find_repository(lead, team->charter.code, &project, error)
                          ? branch_tip(&project, into, error)
                          : NULL;
    *has = tip && result && git_contains(&project.git, tip, result->commit);
    return tip != NULL;
}

bool merge_grant(Invocation *lead, const MergeInto *into, GError **error)
{
    TeamView team;
    Branches branches;
    Parcel shown;
    int64_t task;
    MergeEnd end = {VIGIL_REACHED, true};
    VigilTerms terms = {.quiet = true, .until.or_blocked = true};
    if (!invocation_team(lead, &team, error) || !branches_update(lead, &team, &branches, error) ||
        !ask_parcel_get(lead, &(ParcelGet){into->result}, &shown, error) ||
        !check_nothing_new(lead, &shown, &branches, error) ||
        !merge_begin(lead, &team, into->branch, &task, error) ||
        (task && !merge_await(lead, &team, task, terms, &end, error)))
        return false;
    if (!end.is_merged)
        return fail(error, ERROR_FAILED,
                    "%s has moved on, and the merge with it has not passed; see `lead result --team %s`",
                    into->branch, team.team.spec.name);
    return merge_into(lead, &team, into->branch, &shown, error);
}
