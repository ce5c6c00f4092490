#include "client/repository.h"

#include <string.h>
#include <sys/stat.h>

#include "base/arena_paths.h"
#include "base/error.h"
#include "base/files.h"
#include "base/text.h"
#include "client/agents.h"
#include "client/user_input.h"

#define GIT_POINTER "gitdir: "

enum {
    MAX_FILES = 10000,
    MAX_TOTAL_BYTES = 64 << 20,
};

struct Repository {
    Arena *arena;
    const char *root, *directory;
    RepositoryFileList files;
    size_t bytes;
    bool is_read;
};

/* The folders that are being walked, innermost first: a link to one of them is not followed. */
typedef struct Ancestor {
    dev_t device;
    ino_t inode;
    const struct Ancestor *parent;
} Ancestor;

static const char *parent_of(const char *folder, Arena *arena)
{
    return g_str_equal(folder, "/") ? NULL : arena_take(arena, g_path_get_dirname(folder));
}

Repository *repository_find(const char *directory, Arena *arena)
{
    const char *root = directory;
    while (root && !folder_has(root, REPOSITORY_FOLDER) && !folder_has(root, ".git"))
        root = parent_of(root, arena);
    Repository *repository = ARENA_NEW(arena, Repository);
    *repository = (Repository){.arena = arena, .root = root ? root : directory, .directory = directory};
    return repository;
}

static const char *worktree_top(const char *directory, Arena *arena)
{
    const char *top = directory;
    while (top && !folder_has(top, ".git"))
        top = parent_of(top, arena);
    return top;
}

const char *repository_top(const char *directory, Arena *arena)
{
    const char *top = worktree_top(directory, arena);
    const char *home = top ? path_resolve(arena, g_get_home_dir()) : NULL;
    return home && path_is_within(home, top) ? NULL : top;
}

const char *repository_main_worktree(const char *directory, Arena *arena)
{
    const char *top = worktree_top(directory, arena);
    if (!top)
        return directory;
    g_autofree char *git = g_build_filename(top, ".git", NULL), *text = NULL;
    if (!g_file_test(git, G_FILE_TEST_IS_REGULAR) || !g_file_get_contents(git, &text, NULL, NULL))
        return top;
    char *end = g_str_has_prefix(text, GIT_POINTER) ? g_strrstr(text, "/.git/worktrees/") : NULL;
    if (!end)
        return top;
    *end = '\0';
    return arena_take(arena, g_canonicalize_filename(text + strlen(GIT_POINTER), top));
}

const char *repository_root(const Repository *repository)
{
    return repository->root;
}

const char *repository_path(const Repository *repository, const char *path)
{
    return arena_take(repository->arena, g_build_filename(repository->root, path, NULL));
}

TextList repository_paths_down_to(const char *prefix, const char *const *names, Arena *arena)
{
    TextList paths = {0}, folders = {0};
    *LIST_PUSH(arena, &folders) = "";
    for (const char *at = prefix; at && (at = strchr(at, '/')); at++)
        *LIST_PUSH(arena, &folders) = arena_copy(arena, prefix, (size_t)(at + 1 - prefix));
    LIST_EACH (folder, folders)
        for (const char *const *name = names; *name; name++)
            *LIST_PUSH(arena, &paths) = arena_printf(arena, "%s%s", *folder, *name);
    return paths;
}

bool repository_has(const Repository *repository, const char *path)
{
    return folder_has(repository->root, path);
}

static TextList find_agent_settings(const Repository *repository)
{
    Arena *arena = repository->arena;
    TextList found = {0};
    size_t root_size = strlen(repository->root);
    for (const char *folder = repository->directory; folder && strlen(folder) >= root_size;
         folder = parent_of(folder, arena)) {
        /* In the home directory these files are the user's own settings, and not a project's. */
        if (g_str_equal(folder, g_get_home_dir()))
            continue;
        const char *relative_folder = folder + root_size + (folder[root_size] == '/');
        LIST_EACH (name, agents_combined()->project_settings)
            if (folder_has(folder, *name))
                *LIST_PUSH(arena, &found) = arena_take(arena, g_build_filename(relative_folder, *name, NULL));
    }
    return found;
}

bool repository_has_agent_settings(const Repository *repository)
{
    return find_agent_settings(repository).len > 0;
}

static bool fail_over_limit(const Repository *repository, const char *path, GError **error)
{
    return fail(
        error, ERROR_LIMIT,
        "the settings of %s are over the limit of %d files and %d MiB at %s; move out what is no setting",
        repository->root, MAX_FILES, MAX_TOTAL_BYTES >> 20, path);
}

static void hash_text(GChecksum *hash, const char *text)
{
    g_checksum_update(hash, (const guchar *)text, (gssize)strlen(text) + 1);
}

static bool add_entry(Repository *repository, const char *path, const Ancestor *parent, GError **error);

static bool add_folder(Repository *repository, const char *path, const Ancestor *self, GChecksum *hash,
                       GError **error)
{
    for (const Ancestor *ancestor = self->parent; ancestor; ancestor = ancestor->parent)
        if (ancestor->device == self->device && ancestor->inode == self->inode)
            return true;
    g_autoptr(GError) cause = NULL;
    g_autoptr(GDir) folder = g_dir_open(repository_path(repository, path), 0, &cause);
    if (!folder)
        return fail(error, ERROR_INVALID, "%s", cause->message);
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    for (const char *name; (name = g_dir_read_name(folder));)
        g_ptr_array_add(names, g_strdup(name));
    g_ptr_array_sort(names, text_compare);
    for (guint i = 0; i < names->len; i++) {
        hash_text(hash, names->pdata[i]);
        if (!add_entry(repository, arena_printf(repository->arena, "%s/%s", path, (char *)names->pdata[i]),
                       self, error))
            return false;
    }
    return true;
}

static bool add_entry(Repository *repository, const char *path, const Ancestor *parent, GError **error)
{
    const char *full_path = repository_path(repository, path);
    struct stat status;
    if (stat(full_path, &status) != 0)
        status = (struct stat){0};
    if (repository->files.len >= MAX_FILES || repository->bytes + (size_t)status.st_size > MAX_TOTAL_BYTES)
        return fail_over_limit(repository, path, error);

    RepositoryFile file = {.path = path, .is_folder = S_ISDIR(status.st_mode)};
    g_autoptr(GChecksum) hash = g_checksum_new(G_CHECKSUM_SHA256);
    g_autofree char *target = g_file_read_link(full_path, NULL);
    hash_text(hash, target ? target : "");
    hash_text(hash, arena_printf(repository->arena, "%o", status.st_mode & (S_IFMT | S_IXUSR)));
    if (file.is_folder &&
        !add_folder(repository, path, &(Ancestor){status.st_dev, status.st_ino, parent}, hash, error))
        return false;
    if (S_ISREG(status.st_mode)) {
        /* Files such as those in /proc report a size of 0 and may never end, so empty files are not read. */
        file.content = (Bytes){"", 0};
        if (status.st_size &&
            !user_file_read(full_path, MAX_TOTAL_BYTES, &file.content, repository->arena, error))
            return false;
        g_checksum_update(hash, file.content.data, (gssize)file.content.size);
        repository->bytes += file.content.size;
    }
    file.digest = arena_text(repository->arena, g_checksum_get_string(hash));
    *LIST_PUSH(repository->arena, &repository->files) = file;
    return true;
}

bool repository_files(Repository *repository, RepositoryFileList *files, GError **error)
{
    if (!repository->is_read) {
        TextList top_entries = find_agent_settings(repository);
        if (repository_has(repository, REPOSITORY_FOLDER))
            *LIST_PUSH(repository->arena, &top_entries) = REPOSITORY_FOLDER;
        repository->files.len = repository->bytes = 0;
        LIST_EACH (top, top_entries)
            if (!add_entry(repository, *top, NULL, error))
                return false;
        repository->is_read = true;
    }
    *files = repository->files;
    return true;
}

bool repository_read(Repository *repository, const char *path, Bytes *content, GError **error)
{
    RepositoryFileList files;
    if (!repository_files(repository, &files, error))
        return false;
    LIST_EACH (file, files) {
        if (file->content.data && g_str_equal(file->path, path)) {
            *content = file->content;
            return true;
        }
    }
    return fail(error, ERROR_INVALID, "%s is not a file, nor a link to one",
                repository_path(repository, path));
}
