#include "lead/ops/merge.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/files.h"
#include "base/text.h"
#include "client/local_host.h"
#include "lead/ops/code/squash.h"
#include "lead/ops/code/user_branch.h"
#include "lead/ops/host.h"
#include "lead/ops/team.h"
#include "schemas/duties.h"

#define HOME_MERGES "merges"

enum {
    POLL_MICROSECONDS = 50000,
};

typedef LIST_OF(const Parcel *) ParcelRefs;

/* Whether the parcel has the user's own commits on the team's branch, and no merge has taken them in. */
static bool is_unmerged_user_work(const Branches *branches, const Parcel *parcel)
{
    if (!parcel->own_branch)
        return false;
    LIST_EACH (later, branches->parcels)
        LIST_EACH (id, later->needs)
            if (later->kind == PARCEL_MERGED && later->accepted && *id == parcel->id)
                return false;
    return true;
}

static ParcelRefs work_missing_from(const Parcel *result, const Branches *branches, Arena *arena)
{
    g_autoptr(GHashTable) merged = g_hash_table_new(NULL, NULL);
    ParcelRefs work = {0};
    if (result)
        LIST_EACH (id, result->needs)
            g_hash_table_add(merged, GINT_TO_POINTER(*id));
    LIST_EACH (parcel, branches->parcels)
        if (((parcel->kind == PARCEL_WORK && parcel->accepted) || is_unmerged_user_work(branches, parcel)) &&
            !g_hash_table_contains(merged, GINT_TO_POINTER(parcel->id)))
            *LIST_PUSH(arena, &work) = parcel;
    return work;
}

bool merge_is_due(const Branches *branches)
{
    g_autoptr(Arena) arena = arena_new();
    return work_missing_from(branches->result, branches, arena).len > 0;
}

/* Only a conflict with the user's branch may have been resolved since the work was shown for approval. */
static bool check_nothing_new(Lead *lead, const Parcel *shown, const Branches *branches, GError **error)
{
    ParcelRefs work = work_missing_from(shown, branches, lead->arena);
    LIST_EACH (parcel, work) {
        Task task;
        if ((*parcel)->own_branch)
            continue;
        if (!ask_task_get(lead, &(TaskGet){(*parcel)->task}, &task, error))
            return false;
        if (task.spec.duty != DUTY_RESOLVE)
            return fail(
                error, ERROR_CONFLICT,
                "the team has done more work than this approval shows; `lead merge --into` merges all of it");
    }
    return true;
}

static bool contains_any_commit(const Project *project, const char *tip, TextList commits)
{
    LIST_EACH (commit, commits)
        if (git_contains(&project->git, tip, *commit))
            return true;
    return false;
}

static const char *find_branch_tip(Lead *lead, const TeamView *team, const char *into, Project *project,
                                   GError **error)
{
    return branches_find_repository(lead, team, project, error) ? user_branch_tip(project, into, error)
                                                                : NULL;
}

/*
 * If the user's branch has moved on, it is merged like a member's work: the gates run, and a conflict becomes
 * a task.
 */
static bool choose_target(Lead *lead, const TeamView *team, const Branches *branches, const char *into,
                          int64_t *target, GError **error)
{
    Project project;
    const char *tip = find_branch_tip(lead, team, into, &project, error);
    if (!tip || !user_branch_check_idle(&project, into, error))
        return false;
    const char *result = branches->result ? branches->result->commit : project.code.base;
    bool has_unmerged_work = merge_is_due(branches), is_behind = git_contains(&project.git, result, tip);
    if (!has_unmerged_work && git_contains(&project.git, tip, result))
        return true;
    Parcel parcel = {.commit = tip,
                     .new_base = tip,
                     .into = into,
                     .replaces = removed_commits(&project, branches, into, tip)};
    if (is_behind && !contains_any_commit(&project, result, parcel.replaces) &&
        !(has_unmerged_work && parcel.replaces.len))
        return true;
    if (parcel.replaces.len) {
        lead_note(
            lead,
            "%s no longer has commit %.12s, so that commit is left out, and the team's later commits are "
            "replayed on %s",
            into, parcel.replaces.items[0], into);
    } else if (git_has_commit(&project.git, project.code.base) &&
               !GIT(&project.git, NULL, "merge-base", tip, project.code.base))
        return fail(error, ERROR_CONFLICT, "--into: %s has no history in common with the team's work", into);
    return branches_upload_target(lead, team, &project, parcel, target, error);
}

static bool build_merger_spec(Lead *lead, MemberSpec *merger, GError **error)
{
    MemberList members = {0};
    if (!lead_collect(lead, OP_LIST_MEMBERS, &(ListMembers){0}, &members, error))
        return false;
    MemberSpecList specs = {0};
    LIST_EACH (member, members)
        *LIST_PUSH(lead->arena, &specs) = member->spec;
    *merger = merge_member_for(specs, lead->arena);
    /* The merge runs on this machine, because the hosts that did the work may be gone. */
    merger->hosts = (TextList){0};
    return true;
}

/*
 * Sets `task` to 0 if there is nothing to merge. Otherwise `team` is live, and the caller waits for that
 * task.
 */
static bool merge_begin(Lead *lead, TeamView *team, MergeGoal goal, int64_t *task, GError **error)
{
    Branches branches;
    MemberSpec merger;
    TeamMerge request = {.merger = &merger};
    *task = 0;
    if (!team->charter.code)
        return fail(error, ERROR_CONFLICT,
                    "team %s has nothing to merge: no member had a worktree, so all work is in %s",
                    team->team.spec.name, team->charter.directory);
    if (!adopt_user_commits(lead, team, error) || !branches_update(lead, team, &branches, error))
        return false;
    if (!branches.result && !merge_is_due(&branches))
        return fail(error, ERROR_CONFLICT,
                    "team %s has nothing to merge: no task has completed with a change",
                    team->team.spec.name);
    if (goal.into && !choose_target(lead, team, &branches, goal.into, &request.target, error))
        return false;
    Project project;
    if (goal.with && (!branches_find_repository(lead, team, &project, error) ||
                      !branches_upload_target(lead, team, &project, *goal.with, &request.target, error)))
        return false;
    if (!request.target && !merge_is_due(&branches))
        return true;
    if (!build_merger_spec(lead, &merger, error) ||
        !(team->team.state == TEAM_ARCHIVED
              ? lead_reopen_for_merge(lead, &request, team, error)
              : lead_ensure_host(lead, team, error) && ask_team_merge(lead, &request, team, error)))
        return false;
    /* The merge task was just added, so its id equals the number of tasks. */
    *task = team->team.counts.tasks;
    return true;
}

static bool deliver_result(Lead *lead, const TeamView *team, Branches *branches, GError **error)
{
    return branches_update_signed(lead, team, branches, error) &&
           ((branches->result && branches->result->delivered) ||
            fail(error, ERROR_FAILED, "the result is not in your repository: %s",
                 branches->delivery_error ? branches->delivery_error : "nothing was merged"));
}

/* The squashed commit becomes the team's result, as a signed copy does, so that later work builds on it. */
static bool adopt_squash(Lead *lead, const TeamView *team, const Project *project, const char *commit,
                         Branches *branches, GError **error)
{
    Parcel copy = *branches->result;
    if (g_str_equal(commit, copy.commit))
        return true;
    *LIST_PUSH(lead->arena, &copy.needs) = copy.id;
    *LIST_PUSH(lead->arena, &copy.replaces) = copy.commit;
    copy.copy_of = copy.id;
    copy.commit = commit;
    copy.blobs = copy.extras = (TextList){0};
    return branches_upload_target(lead, team, project, copy, &(int64_t){0}, error) &&
           deliver_result(lead, team, branches, error);
}

/* Squashes the team's own branch, down to the last commit that a branch of the user's shares with it. */
static bool squash_in_place(Lead *lead, const TeamView *team, const char *message, GError **error)
{
    Branches branches;
    Project project;
    if (!deliver_result(lead, team, &branches, error) ||
        !branches_find_repository(lead, team, &project, error))
        return false;
    Squash squash = {branches.result->commit, project.code.base, message, .goal = team->charter.goal};
    LIST_EACH (parcel, branches.parcels)
        if (parcel->into && git_contains(&project.git, squash.tip, parcel->commit))
            squash.parent = parcel->commit;
    const char *commit = squash_commit(&project, &squash, error);
    return commit && adopt_squash(lead, team, &project, commit, &branches, error);
}

/* The merge is always a fast-forward, so the branch gets exactly the files that passed the gates. */
static bool merge_into(Lead *lead, const TeamView *team, MergeGoal goal, const Parcel *shown,
                       TextList *gained, GError **error)
{
    Branches branches;
    Project project;
    if (!deliver_result(lead, team, &branches, error) ||
        (shown && !check_nothing_new(lead, shown, &branches, error)))
        return false;
    const Parcel *result = branches.result;
    const char *into = goal.into;
    const char *tip = find_branch_tip(lead, team, into, &project, error);
    if (!tip || git_contains(&project.git, tip, result->commit))
        return tip != NULL;
    if (!git_contains(&project.git, result->commit, tip) ||
        contains_any_commit(&project, result->commit, removed_commits(&project, &branches, into, tip)))
        return fail(error, ERROR_CONFLICT, "%s has moved meanwhile; run this again", into);
    if (!user_branch_check_idle(&project, into, error) ||
        !git_list_records(&project.git,
                          GIT_WORDS("diff-tree", "-r", "-z", "--name-only", tip, result->commit), gained,
                          error))
        return false;
    LIST_EACH (file, *gained)
        *file = arena_take(lead->arena, g_utf8_make_valid(*file, -1));
    Squash squash = {result->commit, tip, goal.message, .goal = team->charter.goal};
    const char *commit = goal.squashes ? squash_commit(&project, &squash, error) : result->commit;
    if (!commit)
        return false;
    g_autoptr(GError) cause = NULL;
    if (!user_branch_move(&project, into, tip, commit, "lead merge", &cause))
        return fail(error, ERROR_CONFLICT, "%s stays as it was, and %s has the result. %s", into,
                    result->branch, cause->message);
    return adopt_squash(lead, team, &project, commit, &branches, error) &&
           ask_parcel_mark(lead, &(ParcelMark){{&(int64_t){branches.result->id}, 1, 1}, .into = into}, NULL,
                           error);
}

/*
 * A new merge would cancel one that is under way, so the commands of one machine take turns. Returns the
 * lock's descriptor, or -1 on failure.
 */
static int lock_merges(const Lead *lead, const TeamView *team, int64_t timeout, GError **error)
{
    const char *folder = arena_printf(lead->arena, "%s/" HOME_MERGES, lead->home);
    const char *path = arena_printf(lead->arena, "%s/%" PRId64, folder, team->team.id);
    if (!folder_make(folder, error))
        return -1;
    int64_t deadline = timeout ? clock_monotonic() + timeout : G_MAXINT64;
    for (bool has_noted = false; file_is_locked(path) && clock_monotonic() < deadline; has_noted = true) {
        if (!has_noted)
            lead_note(lead, "waiting for another merge of team %s", team->team.spec.name);
        g_usleep(POLL_MICROSECONDS);
    }
    if (clock_monotonic() < deadline)
        return file_lock_waiting(path, error);
    error_set(error, ERROR_TIMEOUT, "another merge of team %s is still under way", team->team.spec.name);
    return -1;
}

bool merge_await(Lead *lead, TeamView *team, int64_t id, WaitOptions options, MergeEnd *end, GError **error)
{
    options.until.archived = team->team.merging_after != OUTCOME_UNSET;
    options.until.tasks = (IntList){&id, 1, 1};
    WaitEnd reached;
    Task task;
    if (!lead_wait(lead, team, &options, &reached, error) ||
        !ask_task_get(lead, &(TaskGet){id}, &task, error))
        return false;
    *team = reached.team;
    *end = (MergeEnd){reached.cause, .is_merged = task.status == TASK_COMPLETED};
    if (team->team.state == TEAM_ARCHIVED)
        local_host_await_exit(lead->home, team->host_key);
    /* A lead on another machine may have cancelled the merge. The report would not show that as a failure. */
    return task.status != TASK_CANCELLED || task.swept ||
           fail(error, ERROR_CONFLICT, "the merge was cancelled: %s",
                task.end.error ? task.end.error : "a lead did that");
}

bool lead_merge(Lead *lead, TeamView *team, MergeGoal goal, WaitOptions options, MergeEnd *end,
                GError **error)
{
    int64_t task;
    *end = (MergeEnd){WAIT_REACHED, .is_merged = true};
    if (goal.squashes && !goal.into && team->charter.pull)
        return fail(
            error, ERROR_CONFLICT,
            "team %s has pushed its commits to a pull request; squash them on the forge, or add --into",
            team->team.spec.name);
    g_auto(Descriptor) lock = lock_merges(lead, team, options.timeout, error);
    if (lock < 0 || !ask_team_get(lead, &(TeamGet){0}, team, error) ||
        !merge_begin(lead, team, goal, &task, error) ||
        (task && !merge_await(lead, team, task, options, end, error)))
        return false;
    if (end->is_merged && goal.into)
        return merge_into(lead, team, goal, NULL, &end->gained, error);
    return !end->is_merged || !goal.squashes || squash_in_place(lead, team, goal.message, error);
}

bool merge_branch_has(Lead *lead, const TeamView *team, const char *into, const Parcel *result, bool *has,
                      GError **error)
{
    Project project;
    const char *tip = find_branch_tip(lead, team, into, &project, error);
    *has = tip && result && git_contains(&project.git, tip, result->commit);
    return tip != NULL;
}

bool merge_approved(Lead *lead, const MergeInto *into, GError **error)
{
    TeamView team;
    Branches branches;
    Parcel shown;
    int64_t task;
    MergeEnd end = {WAIT_REACHED, .is_merged = true};
    MergeGoal goal = {.into = into->branch};
    WaitOptions options = {.quiet = true, .until.or_blocked = true};
    g_auto(Descriptor) lock = lead_get_team(lead, &team, error) ? lock_merges(lead, &team, 0, error) : -1;
    if (lock < 0 || !ask_team_get(lead, &(TeamGet){0}, &team, error) ||
        !branches_update(lead, &team, &branches, error) ||
        !ask_parcel_get(lead, &(ParcelGet){into->result}, &shown, error) ||
        !check_nothing_new(lead, &shown, &branches, error) || !merge_begin(lead, &team, goal, &task, error) ||
        (task && !merge_await(lead, &team, task, options, &end, error)))
        return false;
    if (!end.is_merged)
        return fail(error, ERROR_FAILED,
                    "%s has moved on, and the merge with it has not passed; see `lead result --team %s`",
                    into->branch, team.team.spec.name);
    return merge_into(lead, &team, goal, &shown, &end.gained, error);
}
