#include "lead/code/user_branch.h"

#include <string.h>

#include "base/files.h"
#include "base/text.h"
#include "base/text_list.h"

static const char *ref_of(const Project *project, const char *branch)
{
    return arena_printf(project->git.arena, "refs/heads/%s", branch);
}

const char *user_branch_tip(const Project *project, const char *branch, GError **error)
{
    const char *tip = GIT(&project->git, NULL, "show-ref", "--verify", "--hash", ref_of(project, branch));
    if (!tip)
        error_set(error, ERROR_NOT_FOUND, "--into: the repository %s has no branch '%.80s'",
                  project->code.root, branch);
    return tip;
}

const char *user_branch_checkout(const Project *project, const char *branch)
{
    const char *place = GIT(&project->git, NULL, "for-each-ref", "--count=1", "--format=%(worktreepath)",
                            ref_of(project, branch));
    return text_is_empty(place) ? NULL : place;
}

/* These leave the branch, and note it in a file of their worktree. */
static const char *find_detached_operation(const Project *project, const char *folder, const char *branch)
{
    static const Pair NOTES[] = {
        {"rebase-merge/head-name", "rebase"},
        {"rebase-merge/update-refs", "rebase"},
        {"rebase-apply/head-name", "rebase"},
        {"BISECT_START", "bisect"},
    };
    Arena *arena = project->git.arena;
    for (size_t i = 0; i < G_N_ELEMENTS(NOTES); i++) {
        g_autofree char *text = NULL;
        if (!g_file_get_contents(arena_printf(arena, "%s/%s", folder, NOTES[i].name), &text, NULL, NULL))
            continue;
        TextList lines = git_lines(text, arena);
        if (text_list_has(lines, branch) || text_list_has(lines, ref_of(project, branch)))
            return NOTES[i].value;
    }
    return NULL;
}

static const char *find_operation_in(const char *checkout, Arena *arena)
{
    static const Pair MARKS[] = {
        {"MERGE_HEAD", "merge"},      {"CHERRY_PICK_HEAD", "cherry-pick"},    {"REVERT_HEAD", "revert"},
        {"rebase-apply", "`git am`"}, {"sequencer", "cherry-pick or revert"},
    };
    Git git = git_in(checkout, arena);
    const char *folder = GIT(&git, NULL, "rev-parse", "--absolute-git-dir");
    bool has_reftable = folder && folder_has(folder, "reftable");
    for (size_t i = 0; folder && i < G_N_ELEMENTS(MARKS); i++)
        if (folder_has(folder, MARKS[i].name) ||
            (has_reftable && GIT(&git, NULL, "show-ref", "--verify", MARKS[i].name)))
            return MARKS[i].value;
    return NULL;
}

bool user_branch_check_idle(const Project *project, const char *branch, GError **error)
{
    Arena *arena = project->git.arena;
    const char *common = GIT(&project->git, error, "rev-parse", "--path-format=absolute", "--git-common-dir");
    if (!common)
        return false;
    const char *operation = find_detached_operation(project, common, branch);
    const char *linked = arena_printf(arena, "%s/worktrees", common),
               *checkout = user_branch_checkout(project, branch);
    g_autoptr(GDir) entries = g_dir_open(linked, 0, NULL);
    for (const char *name; !operation && entries && (name = g_dir_read_name(entries));)
        operation = find_detached_operation(project, arena_printf(arena, "%s/%s", linked, name), branch);
    if (!operation && checkout)
        operation = find_operation_in(checkout, arena);
    return !operation || fail(error, ERROR_CONFLICT,
                              "--into: a %s of %s is under way in one of your worktrees; finish or abort it, "
                              "and run this again",
                              operation, branch);
}

static TextList read_reflog(const Project *project, const char *branch)
{
    const char *entries =
        GIT(&project->git, NULL, "rev-list", "--walk-reflogs", ref_of(project, branch), "--");
    return git_lines(entries ? entries : "", project->git.arena);
}

static bool reflog_has(const Project *project, TextList reflog, const char *commit)
{
    g_autoptr(GHashTable) outside = reflog.len && git_has_commit(&project->git, commit)
                                        ? git_commits_between(&project->git, ONE_TEXT(commit), reflog, NULL)
                                        : NULL;
    return outside && !g_hash_table_size(outside);
}

/* Work that began on another branch takes that branch's commits along, as long as that still has them. */
static bool has_lost_base(const Project *project, const char *branch, TextList reflog)
{
    const Codebase *code = &project->code;
    const char *own_tip = code->branch ? user_branch_tip(project, code->branch, NULL) : NULL;
    if (own_tip && git_contains(&project->git, own_tip, code->base))
        return false;
    bool was_saved_work = code->branch && g_str_has_prefix(code->branch, "squad");
    return (code->branch && (!was_saved_work || g_str_equal(code->branch, branch))) ||
           reflog_has(project, reflog, code->base);
}

/* A merge that the user has undone is wanted again. One that they have amended lives on as they left it. */
static bool is_rewritten(const Git *git, const char *result, const char *tip)
{
    TextList merged = {0}, kept = {0};
    const char *fork = GIT(git, NULL, "merge-base", result, tip);
    if (!fork ||
        !git_list(git, GIT_WORDS("diff-tree", "-r", "-z", "--name-only", fork, result), &merged, NULL) ||
        !git_list(git, GIT_WORDS("diff-tree", "-r", "-z", "--name-only", fork, tip), &kept, NULL))
        return true;
    g_autoptr(GHashTable) files = g_hash_table_new(g_str_hash, g_str_equal);
    LIST_EACH (file, merged)
        g_hash_table_add(files, (void *)*file);
    LIST_EACH (file, kept)
        if (g_hash_table_contains(files, *file))
            return true;
    return false;
}

TextList user_branch_removed(const Project *project, const Branches *branches, const char *branch,
                             const char *tip)
{
    const Git *git = &project->git;
    TextList removed = {0}, reflog = read_reflog(project, branch);
    if (!git_contains(git, tip, project->code.base) && has_lost_base(project, branch, reflog))
        *LIST_PUSH(git->arena, &removed) = project->code.base;
    LIST_EACH (parcel, branches->parcels) {
        bool is_result = parcel->kind == PARCEL_MERGED && parcel->delivered;
        if ((is_result || parcel->kind == PARCEL_TARGET) && !git_contains(git, tip, parcel->commit) &&
            (g_strcmp0(parcel->into, branch) == 0 || reflog_has(project, reflog, parcel->commit)) &&
            (!is_result || is_rewritten(git, parcel->commit, tip)))
            *LIST_PUSH(git->arena, &removed) = parcel->commit;
    }
    return removed;
}

static const char *team_branch_of(const Parcel *parcel)
{
    return parcel->kind == PARCEL_MERGED ? parcel->branch : parcel->own_branch;
}

/* The user may have deleted the team's branch, and a later team have made one of that name. */
static bool is_still_the_teams(const Project *project, const Branches *branches, const char *branch)
{
    TextList reflog = read_reflog(project, branch);
    LIST_EACH (parcel, branches->parcels)
        if (g_strcmp0(team_branch_of(parcel), branch) == 0 && text_list_has(reflog, parcel->commit))
            return true;
    return !reflog.len;
}

/* `last` is the latest that the team knows of its branch. */
static bool take_in_branch(Invocation *lead, const TeamView *team, const Project *project,
                           const Branches *branches, const Parcel *last, GError **error)
{
    const char *branch = team_branch_of(last), *tip = user_branch_tip(project, branch, NULL);
    if (!tip || g_str_equal(tip, last->commit) || !is_still_the_teams(project, branches, branch))
        return true;
    Parcel target = {.commit = tip, .own_branch = branch};
    if (!git_contains(&project->git, tip, last->commit))
        *LIST_PUSH(lead->arena, &target.replaces) = last->commit;
    return branches_upload_target(lead, team, project, target, &(int64_t){0}, error);
}

bool user_branch_take_in(Invocation *lead, TeamView *team, GError **error)
{
    Branches branches;
    Project project;
    if (!branches_follow_move(lead, team, error))
        return false;
    if (!team->charter.code || lead->is_model ||
        (!team->team.starts.len && team->team.state != TEAM_ARCHIVED) ||
        !branches_find_repository(lead, team->charter.code, &project, NULL))
        return true;
    invocation_pin_team(lead, team->team.id);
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
