#include "worker-shim/sandbox/trusted_settings.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/arena_paths.h"
#include "base/error.h"
#include "base/files.h"
#include "client/agents.h"
#include "worker-shim/sandbox/untrusted_files.h"

/*
 * A folder in the worktree's .git for the files that are set aside, each named by its escaped path. A FIFO,
 * which git cannot track, records that the worktree had no such file.
 */
#define ASIDE_FOLDER "squadbus-aside"

static int open_folder(int parent, const char *name)
{
    return openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
}

static bool install_trusted_file(const Confinement *confinement, int aside, char *path, GError **error)
{
    g_auto(Descriptor) folder = untrusted_open_deepest(confinement->checkout, path);
    g_autofree char *name = g_uri_escape_string(path, NULL, FALSE), *aside_path = short_path(aside, name);
    g_autofree char *worktree_path = short_path(folder, strrchr(path, '/') + 1);
    g_autofree char *trusted = g_strconcat(confinement->trusted, path, NULL);
    /* OpenCode adds a line to the settings that it reads, which would pass for the agent's work. */
    bool is_rewritten = strstr(path, "/opencode.json") && g_file_test(trusted, G_FILE_TEST_IS_REGULAR);
    if (!is_rewritten && untrusted_equal(trusted, worktree_path))
        return true;
    bool is_vacant =
        rename(worktree_path, aside_path) == 0 || (errno == ENOENT && mkfifo(aside_path, S_IRUSR) == 0);
    return (is_vacant &&
            (!folder_has(confinement->trusted, path) || untrusted_copy(trusted, worktree_path))) ||
           fail_errno(error, ERROR_STORAGE, "cannot put the trusted %s into the worktree", path + 1);
}

bool trusted_settings_put_in(const Confinement *confinement, GError **error)
{
    const char *checkout = confinement->checkout;
    if (!confinement->trusted)
        return true;
    if (!trusted_settings_take_out(checkout, error))
        return false;
    g_autofree char *git = g_build_filename(checkout, ".git", NULL);
    g_auto(Descriptor) aside = untrusted_enter(open_folder(AT_FDCWD, git), ASIDE_FOLDER);
    g_autofree char *subfolder = g_strconcat(confinement->workspace + strlen(checkout), "/", NULL);
    for (const char *end = subfolder; end; end = strchr(end + 1, '/')) {
        LIST_EACH (name, agents_combined()->project_settings) {
            g_autofree char *path = g_strdup_printf("%.*s/%s", (int)(end - subfolder), subfolder, *name);
            if (!install_trusted_file(confinement, aside, path, error))
                return false;
        }
    }
    return true;
}

static bool restore_set_aside_file(const char *checkout, int aside, const char *name, GError **error)
{
    g_autofree char *unescaped = g_uri_unescape_string(name, NULL), *aside_path = short_path(aside, name);
    /* An agent can add entries too, so the path is resolved against the root, where no `..` leads out. */
    g_autofree char *path = g_canonicalize_filename(unescaped ? unescaped : name, "/");
    g_auto(Descriptor) folder = untrusted_open_deepest(checkout, path);
    g_autofree char *worktree_path = short_path(folder, strrchr(path, '/') + 1);
    struct stat status;
    if (!strrchr(path, '/')[1] || lstat(aside_path, &status) != 0)
        return tree_remove(aside_path, error);
    if (S_ISFIFO(status.st_mode))
        return tree_remove(worktree_path, error) && tree_remove(aside_path, error);
    return rename(aside_path, worktree_path) == 0 ||
           (tree_remove(worktree_path, error) &&
            (rename(aside_path, worktree_path) == 0 ||
             fail_errno(error, ERROR_STORAGE, "cannot put %s back into the worktree", path + 1)));
}

/*
 * The longest paths are restored first, because a file may have been set aside from inside a trusted folder.
 */
static int compare_longest_first(const void *one, const void *other)
{
    return (int)strlen(*(char *const *)other) - (int)strlen(*(char *const *)one);
}

bool trusted_settings_take_out(const char *checkout, GError **error)
{
    g_autofree char *path = g_build_filename(checkout, ".git", NULL);
    g_auto(Descriptor) git = open_folder(AT_FDCWD, path), aside = open_folder(git, ASIDE_FOLDER);
    g_autoptr(Arena) arena = arena_new();
    TextList names = folder_names(arena, arena_take(arena, short_path(aside, ".")));
    if (names.len)
        qsort(names.items, names.len, sizeof *names.items, compare_longest_first);
    LIST_EACH (name, names)
        if (!restore_set_aside_file(checkout, aside, *name, error))
            return false;
    return true;
}
