#include "lead/ops/code/user_branch.h"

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

TextList user_branch_reflog(const Project *project, const char *branch)
{
    const char *entries =
        GIT(&project->git, NULL, "rev-list", "--walk-reflogs", ref_of(project, branch), "--");
    return git_lines(entries ? entries : "", project->git.arena);
}
