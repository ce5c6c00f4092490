#include "lead/compose/project/changes.h"

#include <unistd.h>

#include "base/error.h"
#include "base/files.h"
#include "client/agents.h"
#include "client/repository.h"
#include "git/history.h"
#include "lead/forge/request_range.h"

#define PULL_REQUEST                                                                                         \
    "(?:\\b(?:PR|MR|pull request)\\s*[#!]?\\s*|^#)([0-9]{1,9})\\b(?:\\s+on\\s+([\\w.-]*\\w))?"
#define RANGE "^(?!\\.*$)((?:[^\\s.]|\\.(?!\\.))*)(\\.{2,3})(?!/)((?:[^\\s.]|\\.(?!\\.))*)$"

static GStrv match_groups(const char *pattern, const char *goal)
{
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_CASELESS, 0, NULL);
    g_autoptr(GMatchInfo) found = NULL;
    return goal && g_regex_match(regex, goal, 0, &found) ? g_match_info_fetch_all(found) : NULL;
}

bool changes_are_named(const char *goal)
{
    g_auto(GStrv) request = match_groups(PULL_REQUEST, goal), range = match_groups(RANGE, goal);
    return request || range;
}

bool changes_need_fetch(const char *goal)
{
    g_auto(GStrv) request = match_groups(PULL_REQUEST, goal);
    return request != NULL;
}

const char *changes_in_place(const Project *project)
{
    if (!project)
        return "the files in your directory";
    if (project_count_uncommitted(project))
        return "the uncommitted changes in your directory: `git diff HEAD`, and the files that `git status` "
               "lists as untracked";
    return "the code in your directory, which has no uncommitted changes; `git show` has the latest commit";
}

/* Makes a commit on top of `parent`, from the files that `staging` puts into a temporary index. */
static const char *commit_staged(const Project *project, const char *parent, const GitCall *staging,
                                 const char *message, GError **error)
{
    Git git = project->git;
    g_autofree char *folder = g_dir_make_tmp("squadbus-index-XXXXXX", error);
    if (!folder)
        return NULL;
    git_set_variable(&git, "GIT_INDEX_FILE", arena_printf(git.arena, "%s/index", folder));
    const char *tree = GIT(&git, error, "-c", "core.splitIndex=false", "read-tree", parent) &&
                               git_call(&git, staging, NULL, error)
                           ? GIT(&git, error, "write-tree")
                           : NULL;
    tree_remove(folder, NULL);
    if (!tree ||
        g_strcmp0(tree, GIT(&git, NULL, "rev-parse", arena_printf(git.arena, "%s^{tree}", parent))) == 0)
        return tree ? parent : NULL;
    CommitAuthor committer = {project->code.author, .email = project->code.email};
    return history_commit(&git, &committer, tree, (TextList){&parent, 1, 1}, message, error);
}

/*
 * The author's agent settings would make the reviewers run the author's hooks and tool servers, or follow the
 * author's instructions.
 */
static const char *restore_user_agent_settings(const Project *project, const char *tip, GError **error)
{
    Arena *arena = project->git.arena;
    GitCall restoring = {.words = GIT_WORDS("reset", "--quiet", "--no-refresh", project->code.base, "--")};
    const AgentDescriptor *agents = agents_combined();
    const char *const *lists[] = {agents->project_settings.items, agents->project_folders.items,
                                  agents->instructions.items, GIT_WORDS(REPOSITORY_FOLDER, ".env")};
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++) {
        for (const char *const *name = lists[i]; *name; name++) {
            *LIST_PUSH(arena, &restoring.more) = arena_printf(arena, ":(glob)**/%s", *name);
            *LIST_PUSH(arena, &restoring.more) = arena_printf(arena, ":(glob)**/%s/**", *name);
        }
    }
    return commit_staged(project, tip, &restoring, "Use the reviewer's own agent settings", error);
}

static bool use_range(Project *project, const char *from, const char *tip, bool is_dry_run,
                      const char **description, GError **error)
{
    const char *merge_base = GIT(&project->git, NULL, "merge-base", from, tip);
    if (!merge_base)
        return fail(error, ERROR_INVALID, "%.12s and %.12s have no history in common here", from, tip);
    if (g_str_equal(merge_base, tip))
        return fail(error, ERROR_INVALID, "there is nothing to review: %.12s has all that %.12s has", from,
                    tip);
    *description = arena_printf(
        project->git.arena, "the changes that `git diff %s %s` shows, which your directory has checked out",
        merge_base, tip);
    project->code.foreign = true;
    project->code.branch = NULL;
    return (project->code.base = is_dry_run ? tip : restore_user_agent_settings(project, tip, error)) != NULL;
}

static bool use_pull_request(Project *project, const char *number, const char *remote, bool is_dry_run,
                             TextList *notes, const char **description, GError **error)
{
    *description = arena_printf(project->git.arena, "pull request %s", number);
    if (is_dry_run)
        return true;
    RequestRange range;
    if (!request_range_fetch(&project->git, number, remote, &range, error))
        return false;
    LIST_EACH (note, range.notes)
        *LIST_PUSH(project->git.arena, notes) = *note;
    return use_range(project, range.base, range.tip, false, description, error);
}

bool changes_check_out(Project *project, const char *goal, bool is_dry_run, TextList *notes,
                       const char **description, GError **error)
{
    g_auto(GStrv) request = match_groups(PULL_REQUEST, goal), range = match_groups(RANGE, goal);
    if (request)
        return use_pull_request(project, request[1], request[2], is_dry_run, notes, description, error);
    if (range) {
        const char *from = project_commit(project, *range[1] ? range[1] : "HEAD");
        const char *tip = project_commit(project, range[3] && *range[3] ? range[3] : "HEAD");
        return from && tip ? use_range(project, from, tip, is_dry_run, description, error)
                           : fail(error, ERROR_INVALID, "'%.80s' is not a commit of this repository",
                                  from ? range[3] : range[1]);
    }
    const char *head = project->code.base;
    *description = changes_in_place(project);
    if (is_dry_run || !project_count_uncommitted(project))
        return true;
    project->code.base = commit_staged(project, head, &(GitCall){.words = GIT_WORDS("add", "--all")},
                                       "Uncommitted changes", error);
    *description = arena_printf(project->git.arena,
                                "the user's uncommitted changes, which `git diff %s HEAD` shows", head);
    return project->code.base != NULL;
}
