#include "worker-shim/code/user_files.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/arena_paths.h"
#include "base/error.h"
#include "base/files.h"
#include "base/text_list.h"
#include "client/agents.h"
#include "client/repository.h"
#include "client/settings.h"
#include "client/user_input.h"

#define INCLUDE_FILE ".worktreeinclude"

enum {
    MAX_INCLUDED_FILES = 5000,
};

/*
 * The patterns are converted first, as git would match nothing with UTF-16 or with lines that end in a lone
 * CR.
 */
static bool list_matching(const Git *git, const char *patterns, TextList *files, GError **error)
{
    Bytes text;
    if (!user_file_read(patterns, LIMIT_FILE_BYTES, &text, git->arena, error))
        return false;
    text = user_text_as_utf8(text, git->arena);
    if (memchr(text.data, '\0', text.size))
        return fail(error, ERROR_INVALID, INCLUDE_FILE " is not UTF-8 text; save it as UTF-8");
    const char *lines = g_strdelimit(arena_copy(git->arena, text.data, text.size), "\r", '\n');
    GitCall call = {GIT_WORDS("ls-files", "-z", "--others", "--ignored", "--exclude-from=/proc/self/fd/0"),
                    .input = lines};
    return git_call_records(git, &call, files, error);
}

/* A file that the patterns name but that git does not ignore is the user's unfinished work. */
static bool keep_only_ignored(const Git *git, TextList *files, GError **error)
{
    g_auto(Descriptor) input = git_input_file(*files, error);
    GitCall call = {GIT_WORDS("check-ignore", "-z", "--stdin"), .input_fd = input, .allows_exit_1 = true};
    return input >= 0 && git_call_records(git, &call, files, error);
}

static bool list_files(const MirrorSync *sync, const char *checkout, const char *from, TextList *files,
                       GError **error)
{
    Arena *arena = sync->arena;
    /* A sparse checkout may lack the base's .worktreeinclude, and the worktree's copy is then used. */
    bool user_has_include_file = sync->is_local && folder_has(from, INCLUDE_FILE);
    const char *patterns = arena_printf(arena, "%s/" INCLUDE_FILE, user_has_include_file ? from : checkout);
    if (!g_file_test(patterns, G_FILE_TEST_IS_REGULAR) || !g_file_test(from, G_FILE_TEST_IS_DIR))
        return true;
    Git git = sync->is_local ? git_in(from, arena) : sync->mirror;
    git.directory = from;
    git_set_variable(&git, "GIT_WORK_TREE", from);
    return list_matching(&git, patterns, files, error) &&
           (!sync->is_local || keep_only_ignored(&git, files, error));
}

static bool append_git_listing(const Git *git, const GitCall *call, TextList *files, GError **error)
{
    TextList found;
    if (!git_call_records(git, call, &found, error))
        return false;
    text_list_append(git->arena, files, found);
    return true;
}

/*
 * Lists ignored settings, such as .claude/settings.local.json, whose deny rules must hold in a worktree too.
 */
static bool list_ignored_settings(const MirrorSync *sync, TextList *files, GError **error)
{
    Git git = git_in(sync->code->root, sync->arena);
    GitCall call = {GIT_WORDS("--literal-pathspecs", "ls-files", "-z", "--others", "--ignored",
                              "--exclude-standard", "--"),
                    .more = repository_paths_down_to(sync->code->prefix,
                                                     agents_combined()->project_settings.items, git.arena)};
    return append_git_listing(&git, &call, files, error);
}

/* With --directory, git enters only folders that hold a tracked file, so dependencies are not searched. */
static bool list_untracked_instructions(const MirrorSync *sync, TextList *files, GError **error)
{
    Git git = git_in(sync->code->root, sync->arena);
    GitCall along_prefix = {GIT_WORDS("--literal-pathspecs", "ls-files", "-z", "--others", "--"),
                            .more = repository_paths_down_to(
                                sync->code->prefix, agents_combined()->instructions.items, git.arena)};
    TextList others;
    if (!append_git_listing(&git, &along_prefix, files, error) ||
        !git_list_records(&git, GIT_WORDS("ls-files", "-z", "--others", "--directory"), &others, error))
        return false;
    LIST_EACH (file, others)
        if (strchr(*file, '/') &&
            g_strv_contains(agents_combined()->instructions.items, strrchr(*file, '/') + 1))
            *LIST_PUSH(git.arena, files) = *file;
    return true;
}

/* Returns the patterns that the user's clone ignores besides those in its .gitignore files, or NULL. */
static const char *read_user_excludes(const MirrorSync *sync)
{
    Git git = git_in(sync->code->root, sync->arena);
    const char *path = git_common_path(&git, "info/exclude", NULL);
    char *text = NULL;
    return path && g_file_get_contents(path, &text, NULL, NULL)
               ? arena_printf(git.arena, "%s\n", arena_take(git.arena, text))
               : NULL;
}

/*
 * Skips the files that `to` has already, because the base may track a file that the user's index no longer
 * does.
 */
static bool copy_files(const char *from, const char *to, TextList files, TextList *copied, Arena *arena,
                       GError **error)
{
    LIST_EACH (file, files) {
        const char *path = arena_printf(arena, "%s/%s", from, *file);
        if (!g_file_test(path, G_FILE_TEST_IS_REGULAR) || folder_has(to, *file))
            continue;
        if (!g_utf8_validate(*file, -1, NULL))
            return fail(error, ERROR_INVALID,
                        INCLUDE_FILE " names a file whose name is not UTF-8 text; rename it");
        g_auto(Descriptor) source = open(path, O_RDONLY | O_CLOEXEC);
        if (source < 0)
            return fail_errno(error, ERROR_FAILED, "cannot read %s, which the worktree should get", path);
        /* A symbolic link in the base could redirect the copy to anywhere. */
        const char *copy = arena_printf(arena, "%s/%s", to, *file);
        if (path_links(arena, copy).len)
            continue;
        if (!file_copy(source, copy, error))
            return false;
        *LIST_PUSH(arena, copied) = *file;
    }
    return true;
}

/* On another lead's machine, the team's repository may not be at the recorded path. */
static bool has_user_repository(const MirrorSync *sync)
{
    return sync->is_local && folder_has(sync->code->root, ".git");
}

bool user_files_copy(const MirrorSync *sync, const WorktreeTerms *terms, TextList *copied, GError **error)
{
    Arena *arena = sync->arena;
    const Confinement *confinement = terms->confinement;
    const char *checkout = confinement->checkout;
    g_autofree char *project = g_path_get_basename(sync->code->root);
    const char *from = sync->is_local ? sync->code->root
                                      : settings_user_path(arena_printf(arena, "include/%s", project), arena);
    TextList files = {0};
    if (terms->runs_code && !list_files(sync, checkout, from, &files, error))
        return false;
    if (files.len > MAX_INCLUDED_FILES)
        return fail(error, ERROR_LIMIT,
                    INCLUDE_FILE " names %zu files, and is limited to %d; have --setup make the others",
                    files.len, MAX_INCLUDED_FILES);
    if ((has_user_repository(sync) && (!list_ignored_settings(sync, &files, error) ||
                                       !list_untracked_instructions(sync, &files, error))) ||
        !copy_files(from, checkout, files, copied, arena, error))
        return false;
    g_autoptr(GString) excluded = g_string_new(has_user_repository(sync) ? read_user_excludes(sync) : NULL);
    LIST_EACH (file, *copied)
        g_string_append_printf(excluded, "%s\n", git_ignore_pattern(*file, arena));
    LIST_EACH (overlay, confinement->overlays)
        g_string_append_printf(excluded, "%s\n",
                               git_ignore_pattern(overlay->name + strlen(confinement->shown_at) + 1, arena));
    return file_save(arena_printf(arena, "%s/.git/info/exclude", checkout), excluded->str, error);
}

bool trusted_settings_save(const MirrorSync *sync, const char *folder, GError **error)
{
    if (access(folder, F_OK) == 0)
        return true;
    Arena *arena = sync->arena;
    const char *base = sync->code->base, *draft = arena_printf(arena, "%s.draft", folder);
    Git git = sync_with_base(sync, &sync->mirror);
    git.directory = draft;
    git_set_variable(&git, "GIT_WORK_TREE", draft);
    git_set_variable(&git, "GIT_INDEX_FILE", arena_printf(arena, "%s/no-index", draft));
    GitCall listing = {
        GIT_WORDS("--literal-pathspecs", "ls-tree", "-z", "--name-only", "--full-tree", base, "--"),
        .more =
            repository_paths_down_to(sync->code->prefix, agents_combined()->project_settings.items, arena)};
    GitCall restoring = {.words = GIT_WORDS("--literal-pathspecs", "restore", "--source", base, "--")};
    /* The settings folders are listed too, because git lists nothing below a folder that is a link. */
    GitCall folder_listing = {
        listing.words, .more = repository_paths_down_to(sync->code->prefix,
                                                        agents_combined()->project_folders.items, arena)};
    TextList ignored_settings = {0};
    return tree_remove(draft, error) && folder_make(draft, error) &&
           append_git_listing(&git, &listing, &restoring.more, error) &&
           append_git_listing(&git, &folder_listing, &restoring.more, error) &&
           (!restoring.more.len || git_call(&git, &restoring, NULL, error)) &&
           (!has_user_repository(sync) || list_ignored_settings(sync, &ignored_settings, error)) &&
           copy_files(sync->code->root, draft, ignored_settings, &(TextList){0}, arena, error) &&
           (rename(draft, folder) == 0 || fail_errno(error, ERROR_FAILED, "cannot write %s", folder));
}
