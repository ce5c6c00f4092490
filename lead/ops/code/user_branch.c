#include "lead/ops/code/user_branch.h"

#include <string.h>

#include "base/files.h"
#include "base/text.h"
#include "base/text_list.h"
#include "git/history.h"

static const char *branch_ref(const Project *project, const char *branch)
{
    return arena_printf(project->git.arena, "refs/heads/%s", branch);
}

const char *user_branch_tip(const Project *project, const char *branch, GError **error)
{
    const char *tip = GIT(&project->git, NULL, "show-ref", "--verify", "--hash", branch_ref(project, branch));
    if (!tip)
        error_set(error, ERROR_NOT_FOUND, "--into: the repository %s has no branch '%.80s'",
                  project->code.root, branch);
    return tip;
}

const char *user_branch_checkout(const Project *project, const char *branch)
{
    const char *folder = GIT(&project->git, NULL, "for-each-ref", "--count=1", "--format=%(worktreepath)",
                             branch_ref(project, branch));
    return text_is_empty(folder) ? NULL : folder;
}

/* A rebase or a bisect detaches HEAD, and notes the branch in a file of its worktree. */
static const char *find_detached_operation(const Project *project, const char *folder, const char *branch)
{
    static const Pair STATE_FILES[] = {
        {"rebase-merge/head-name", "rebase"},
        {"rebase-merge/update-refs", "rebase"},
        {"rebase-apply/head-name", "rebase"},
        {"BISECT_START", "bisect"},
    };
    Arena *arena = project->git.arena;
    for (size_t i = 0; i < G_N_ELEMENTS(STATE_FILES); i++) {
        g_autofree char *text = NULL;
        if (!g_file_get_contents(arena_printf(arena, "%s/%s", folder, STATE_FILES[i].name), &text, NULL,
                                 NULL))
            continue;
        TextList lines = git_lines(text, arena);
        if (text_list_has(lines, branch) || text_list_has(lines, branch_ref(project, branch)))
            return STATE_FILES[i].value;
    }
    return NULL;
}

static const char *find_operation_in(const char *checkout, Arena *arena)
{
    static const Pair MARKER_FILES[] = {
        {"MERGE_HEAD", "merge"},      {"CHERRY_PICK_HEAD", "cherry-pick"},    {"REVERT_HEAD", "revert"},
        {"rebase-apply", "`git am`"}, {"sequencer", "cherry-pick or revert"},
    };
    Git git = git_in(checkout, arena);
    const char *folder = GIT(&git, NULL, "rev-parse", "--absolute-git-dir");
    bool has_reftable = folder && folder_has(folder, "reftable");
    for (size_t i = 0; folder && i < G_N_ELEMENTS(MARKER_FILES); i++)
        if (folder_has(folder, MARKER_FILES[i].name) ||
            (has_reftable && GIT(&git, NULL, "show-ref", "--verify", MARKER_FILES[i].name)))
            return MARKER_FILES[i].value;
    return NULL;
}

bool user_branch_check_idle(const Project *project, const char *branch, GError **error)
{
    Arena *arena = project->git.arena;
    const char *common = git_common_path(&project->git, "", error);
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

bool user_branch_move(const Project *project, const char *branch, const char *tip, const char *result,
                      const char *reason, GError **error)
{
    const char *checkout = user_branch_checkout(project, branch);
    if (!checkout)
        return GIT(&project->git, error, "update-ref", "-m", reason, branch_ref(project, branch), result,
                   tip ? tip : "") != NULL;
    /* If the user has just reset the branch, a fast-forward would bring back what they removed. */
    if (g_strcmp0(user_branch_tip(project, branch, NULL), tip) != 0)
        return fail(error, ERROR_CONFLICT, "%s has moved meanwhile; run this again", branch);
    Git checkout_git = git_in(checkout, project->git.arena);
    const char *skip_smudge = g_getenv("GIT_LFS_SKIP_SMUDGE");
    git_set_variable(&checkout_git, "GIT_LFS_SKIP_SMUDGE", skip_smudge ? skip_smudge : "0");
    /*
     * The branch's merge options are cleared, because with --squash, for example, the branch would not move.
     */
    const char *options = arena_printf(checkout_git.arena, "branch.%s.mergeOptions=", branch);
    return GIT(&checkout_git, error, "-c", options, "merge", "--quiet", "--ff-only", "--no-autostash",
               "--no-overwrite-ignore", result) != NULL;
}

TextList user_branch_reflog(const Project *project, const char *branch)
{
    const char *entries =
        GIT(&project->git, NULL, "rev-list", "--walk-reflogs", branch_ref(project, branch), "--");
    return git_lines(entries ? entries : "", project->git.arena);
}

#define DIFF "diff-tree", "-p", "-U0", "--full-index", "--no-commit-id", "--root"

typedef struct {
    const char *file;
    TextList lines; /* the changed lines; for a binary or empty file, its new blob id */
} FileChange;
typedef LIST_OF(FileChange) FileChangeList;

/* Lines that hold only punctuation and white space are left out, because they would match by chance. */
static FileChangeList read_changes(const Git *git, const GitCall *diff)
{
    GitOutput output = {0};
    FileChangeList changes = {0};
    TextList lines = git_call(git, diff, &output, NULL) ? git_lines(output.text, git->arena) : (TextList){0};
    FileChange *change = NULL;
    bool has_hunks = false;
    LIST_EACH (line, lines) {
        if (g_str_has_prefix(*line, "diff --git ")) {
            (change = LIST_PUSH(git->arena, &changes))->file = *line;
            has_hunks = false;
        } else if (change && !has_hunks && g_str_has_prefix(*line, "@@")) {
            change->lines.len = 0;
            has_hunks = true;
        } else if (change && (has_hunks ? strchr("+-", **line) && (*line)[strspn(*line, "+- \t\r{}()[];,")]
                                        : g_str_has_prefix(*line, "index "))) {
            *LIST_PUSH(git->arena, &change->lines) = has_hunks ? *line : strstr(*line, "..");
        }
    }
    return changes;
}

/*
 * Whether the branch at `tip` has at least half of the lines that `commits` changed in some file. The branch
 * forked at `base` or before.
 */
static bool branch_retains_changes(const Git *git, TextList commits, const char *base, const char *tip)
{
    const char *fork = GIT(git, NULL, "merge-base", base, tip);
    if (!fork)
        return true;
    FileChangeList branch_changes = read_changes(git, &(GitCall){.words = GIT_WORDS(DIFF, fork, tip)});
    FileChangeList commit_changes = read_changes(
        git, &(GitCall){GIT_WORDS(DIFF, "--stdin"), .input = git_input(commits, "", git->arena)});
    g_autoptr(GHashTable) lines = g_hash_table_new(g_str_hash, g_str_equal);
    LIST_EACH (change, branch_changes)
        LIST_EACH (line, change->lines)
            g_hash_table_add(lines, arena_printf(git->arena, "%s\n%s", change->file, *line));
    LIST_EACH (change, commit_changes) {
        size_t found = 0;
        LIST_EACH (line, change->lines)
            found += g_hash_table_contains(lines, arena_printf(git->arena, "%s\n%s", change->file, *line));
        if (found && 2 * found >= change->lines.len)
            return true;
    }
    return false;
}

/* Lists the commits that `tips` reach and `others` do not. With `filter`, it lists only those in that set. */
static TextList list_commits(const Git *git, TextList tips, TextList others, GHashTable *filter)
{
    TextList commits = {0};
    g_autoptr(GHashTable) found = git_commits_between(git, tips, others, NULL);
    g_autoptr(GList) names = found ? g_hash_table_get_keys(found) : NULL;
    for (const GList *name = names; name; name = name->next)
        if (!filter || g_hash_table_contains(filter, name->data))
            *LIST_PUSH(git->arena, &commits) = name->data;
    return commits;
}

/*
 * Takes `commits` out of `dropped` if the branch has no trace of them, so that they may be merged again.
 * Commits that the user amended, rebased or partly dropped stay as the user left them.
 */
static void allow_again_unless_rewritten(const Git *git, TextList commits, const char *base, const char *tip,
                                         GHashTable *dropped)
{
    if (commits.len && !branch_retains_changes(git, commits, base, tip))
        LIST_EACH (commit, commits)
            g_hash_table_remove(dropped, *commit);
}

static void allow_undone_merges_again(const Project *project, const Branches *branches, const char *tip,
                                      GHashTable *dropped)
{
    const Git *git = &project->git;
    TextList before = {0};
    *LIST_PUSH(git->arena, &before) = project->code.base;
    LIST_EACH (parcel, branches->parcels) {
        bool is_result = parcel->kind == PARCEL_MERGED && parcel->accepted;
        bool was_dropped = is_result && g_hash_table_contains(dropped, parcel->commit);
        if (was_dropped)
            allow_again_unless_rewritten(git, list_commits(git, ONE_TEXT(parcel->commit), before, NULL),
                                         parcel->new_base ? parcel->new_base : project->code.base, tip,
                                         dropped);
        if (was_dropped || parcel->into)
            *LIST_PUSH(git->arena, &before) = parcel->commit;
    }
}

/* Whether any branch contains the base, not counting the branches that squadbus made. */
static bool is_base_on_user_branch(const Project *project)
{
    const char *names = GIT(&project->git, NULL, "for-each-ref", "--format=%(refname:lstrip=2)", "--contains",
                            project->code.base, "refs/heads");
    return names && g_regex_match_simple("^(?!squad[/-]).", names, G_REGEX_MULTILINE | G_REGEX_RAW, 0);
}

TextList removed_commits(const Project *project, const Branches *branches, const char *branch,
                         const char *tip)
{
    const Git *git = &project->git;
    const Codebase *code = &project->code;
    TextList former_tips = user_branch_reflog(project, branch), built_on = {0}, removed = {0};
    *LIST_PUSH(git->arena, &built_on) = code->base;
    LIST_EACH (parcel, branches->parcels) {
        if (g_strcmp0(parcel->into, branch) == 0)
            *LIST_PUSH(git->arena, &former_tips) = parcel->commit;
        if (parcel->kind == PARCEL_TARGET || parcel == branches->result)
            *LIST_PUSH(git->arena, &built_on) = parcel->commit;
    }
    g_autoptr(GHashTable) dropped = git_commits_between(git, former_tips, ONE_TEXT(tip), NULL);
    bool lacks_base = !git_contains(git, tip, code->base),
         began_on_this_branch = g_strcmp0(code->branch, branch) == 0;
    bool began_elsewhere = lacks_base && !began_on_this_branch && is_base_on_user_branch(project);
    if (dropped && g_hash_table_size(dropped)) {
        allow_undone_merges_again(project, branches, tip, dropped);
        if (began_elsewhere)
            allow_again_unless_rewritten(git, list_commits(git, ONE_TEXT(code->base), ONE_TEXT(tip), dropped),
                                         code->base, tip, dropped);
        TextList all = list_commits(git, built_on, ONE_TEXT(tip), dropped);
        if (all.len && !history_tips(git, all, &removed, NULL))
            removed = all;
    }
    /* The reflog may have expired, and the commit may have been pruned. */
    bool had_branch = code->branch && !g_str_has_prefix(code->branch, "squad");
    if (lacks_base && (began_on_this_branch || (had_branch && !began_elsewhere)))
        *LIST_PUSH(git->arena, &removed) = code->base;
    return removed;
}
