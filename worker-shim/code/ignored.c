#include "worker-shim/code/ignored.h"

#include <fcntl.h>
#include <string.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/files.h"
#include "client/repository.h"
#include "client/settings.h"
#include "client/user_input.h"
#include "worker-shim/sandbox/view.h"

#define PATTERNS ".worktreeinclude"

enum {
    MOST_FILES = 5000,
    COPY_BYTES = 1 << 30,
};

/* Git would take UTF-16, or lines that end with a CR alone, to name nothing. */
static bool list_matching(const Git *git, const char *patterns, TextList *files, GError **error)
{
    Bytes text;
    if (!user_file_read(patterns, LIMIT_FILE_BYTES, &text, git->arena, error))
        return false;
    text = user_text_as_utf8(text, git->arena);
    if (memchr(text.data, '\0', text.size))
        return fail(error, ERROR_INVALID, PATTERNS " is not UTF-8 text; save it as that");
    const char *lines = g_strdelimit(arena_copy(git->arena, text.data, text.size), "\r", '\n');
    GitOutput output;
    GitCall call = {GIT_WORDS("ls-files", "-z", "--others", "--ignored", "--exclude-from=/proc/self/fd/0"),
                    .input = lines};
    if (!git_call(git, &call, &output, error))
        return false;
    *files = git_records(&output, git->arena);
    return true;
}

/* A file that the patterns name but that git does not ignore is the user's unfinished work. */
static bool keep_ignored(const Git *git, TextList *files, GError **error)
{
    g_autoptr(GString) names = g_string_new(NULL);
    LIST_EACH (file, *files)
        g_string_append_len(names, *file, (gssize)strlen(*file) + 1);
    g_auto(Descriptor) input = memory_file(names->str, names->len);
    if (input < 0)
        return fail_errno(error, ERROR_FAILED, "cannot run git");
    GitOutput output;
    GitCall call = {GIT_WORDS("check-ignore", "-z", "--stdin"), .input_fd = input, .may_say_no = true};
    if (!git_call(git, &call, &output, error))
        return false;
    *files = git_records(&output, git->arena);
    return true;
}

static bool list_files(const Depot *depot, const char *checkout, const char *from, TextList *files,
                       GError **error)
{
    Arena *arena = depot->arena;
    /* A sparse checkout may lack the one that the base has. */
    bool has_own = depot->is_local && folder_has(from, PATTERNS);
    const char *patterns = arena_printf(arena, "%s/" PATTERNS, has_own ? from : checkout);
    if (!g_file_test(patterns, G_FILE_TEST_IS_REGULAR) || !g_file_test(from, G_FILE_TEST_IS_DIR))
        return true;
    Git git = depot->is_local ? git_in(from, arena) : depot->mirror;
    git.directory = from;
    git_set_variable(&git, "GIT_WORK_TREE", from);
    return list_matching(&git, patterns, files, error) &&
           (!depot->is_local || keep_ignored(&git, files, error));
}

/* Such as .claude/settings.local.json, whose deny rules must hold in a worktree too. */
static bool list_own_settings(const Depot *depot, TextList *files, GError **error)
{
    Git git = git_in(depot->code->root, depot->arena);
    GitCall call = {.words = GIT_WORDS("--literal-pathspecs", "ls-files", "-z", "--others", "--ignored",
                                       "--exclude-standard", "--")};
    const char *const *lists[] = {PROJECT_AGENT_SETTINGS, GIT_WORDS("CLAUDE.local.md", "AGENTS.override.md")};
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++) {
        for (const char *const *name = lists[i]; *name; name++) {
            *LIST_PUSH(git.arena, &call.more) = *name;
            if (depot->code->prefix)
                *LIST_PUSH(git.arena, &call.more) =
                    arena_printf(git.arena, "%s%s", depot->code->prefix, *name);
        }
    }
    GitOutput output;
    if (!git_call(&git, &call, &output, error))
        return false;
    TextList found = git_records(&output, git.arena);
    LIST_EACH (file, found)
        *LIST_PUSH(git.arena, files) = *file;
    return true;
}

/* What the user's clone ignores besides its .gitignore files. */
static const char *own_patterns(const Depot *depot)
{
    Git git = git_in(depot->code->root, depot->arena);
    const char *path = GIT(&git, NULL, "rev-parse", "--path-format=absolute", "--git-path", "info/exclude");
    char *text = NULL;
    return path && g_file_get_contents(path, &text, NULL, NULL)
               ? arena_printf(git.arena, "%s\n", arena_take(git.arena, text))
               : NULL;
}

static bool copy_file(const char *from, const char *to, Arena *arena, GError **error)
{
    struct stat status;
    g_auto(Descriptor) source = open(from, O_RDONLY | O_CLOEXEC);
    if (source < 0 || fstat(source, &status) != 0)
        return fail_errno(error, ERROR_FAILED, "cannot read %s, which " PATTERNS " names", from);
    g_mkdir_with_parents(path_parent(arena, to), 0777);
    g_auto(Descriptor) copy = open(to, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, status.st_mode & 0777);
    ssize_t count = copy < 0 ? -1 : 1;
    while (count > 0)
        count = sendfile(copy, source, NULL, COPY_BYTES);
    return count == 0 || fail_errno(error, ERROR_FAILED, "cannot write %s", to);
}

bool ignored_files_copy(const Depot *depot, const char *checkout, bool runs_code, TextList *copied,
                        GError **error)
{
    Arena *arena = depot->arena;
    g_autofree char *project = g_path_get_basename(depot->code->root);
    const char *from = depot->is_local
                           ? depot->code->root
                           : settings_user_path(arena_printf(arena, "include/%s", project), arena);
    TextList files = {0};
    if ((runs_code && !list_files(depot, checkout, from, &files, error)) ||
        (depot->is_local && !list_own_settings(depot, &files, error)))
        return false;
    if (files.len > MOST_FILES)
        return fail(error, ERROR_LIMIT,
                    PATTERNS " names %zu files, and is limited to %d; have --setup make the others",
                    files.len, MOST_FILES);
    g_autoptr(GString) excluded = g_string_new(depot->is_local ? own_patterns(depot) : NULL);
    g_autoptr(GRegex) special = g_regex_new("[][\\\\*? ]", 0, 0, NULL);
    LIST_EACH (file, files) {
        const char *source = arena_printf(arena, "%s/%s", from, *file);
        /* The base may track what the user's index no longer does. */
        if (!g_file_test(source, G_FILE_TEST_IS_REGULAR) || folder_has(checkout, *file))
            continue;
        if (!g_utf8_validate(*file, -1, NULL))
            return fail(error, ERROR_INVALID,
                        PATTERNS " names a file whose name is not UTF-8 text; rename it");
        if (!copy_file(source, arena_printf(arena, "%s/%s", checkout, *file), arena, error))
            return false;
        g_autofree char *pattern = g_regex_replace(special, *file, -1, 0, "\\\\\\0", 0, NULL);
        g_string_append_printf(excluded, "/%s\n", pattern);
        *LIST_PUSH(arena, copied) = *file;
    }
    return file_save(arena_printf(arena, "%s/.git/info/exclude", checkout), excluded->str, error);
}
