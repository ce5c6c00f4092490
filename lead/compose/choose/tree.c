#include "lead/compose/choose/tree.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "client/user_input.h"
#include "git/git.h"
#include "schemas/globs.h"

enum {
    MAX_WALKED_ENTRIES = 200000, /* outside a repository, the directory may be a whole home folder */
};

void paths_sort(TextList *paths)
{
    if (!paths->len)
        return;
    qsort(paths->items, paths->len, sizeof *paths->items, text_compare);
    size_t kept = 1;
    for (size_t i = 1; i < paths->len; i++)
        if (!g_str_equal(paths->items[i], paths->items[kept - 1]))
            paths->items[kept++] = paths->items[i];
    paths->len = kept;
}

/* Visits shallower folders first, and does not enter hidden folders, links or node_modules. */
static void list_without_git(Tree *tree)
{
    TextList folders = {0};
    *LIST_PUSH(tree->arena, &folders) = "";
    for (size_t i = 0; i < folders.len && folders.len + tree->files.len < MAX_WALKED_ENTRIES; i++) {
        g_autofree char *folder = g_build_filename(tree->top, folders.items[i], NULL);
        g_autoptr(GDir) entries = g_dir_open(folder, 0, NULL);
        for (const char *name; entries && (name = g_dir_read_name(entries));) {
            g_autofree char *path = g_build_filename(folder, name, NULL);
            const char *relative = arena_take(tree->arena, g_build_filename(folders.items[i], name, NULL));
            if (g_file_test(path, G_FILE_TEST_IS_SYMLINK) || !g_file_test(path, G_FILE_TEST_IS_DIR))
                *LIST_PUSH(tree->arena, &tree->files) = relative;
            else if (*name != '.' && !g_str_equal(name, "node_modules"))
                *LIST_PUSH(tree->arena, &folders) = relative;
        }
    }
}

Tree tree_read(const char *directory, Arena *arena)
{
    Git git = git_in(directory, arena);
    const char *top = GIT(&git, NULL, "rev-parse", "--show-toplevel");
    Tree tree = {.top = text_is_empty(top) ? directory : top, .here = directory, .arena = arena};
    git.directory = tree.top;
    if (text_is_empty(top) ||
        !git_list_records(&git, GIT_WORDS("ls-files", "-z", "--cached", "--others", "--exclude-standard"),
                          &tree.files, NULL))
        list_without_git(&tree);
    /* A name that is not UTF-8 could be neither shown nor put in a prompt. */
    TextList all = tree.files;
    tree.files.len = 0;
    LIST_EACH (file, all)
        if (g_utf8_validate(*file, -1, NULL))
            tree.files.items[tree.files.len++] = *file;
    paths_sort(&tree.files);
    return tree;
}

const char *tree_relative_path(const Tree *tree, const char *typed)
{
    const char *path =
        arena_take(tree->arena, g_canonicalize_filename(user_path(typed, tree->here, tree->arena), NULL));
    size_t size = g_str_equal(tree->top, "/") ? 0 : strlen(tree->top);
    if (strncmp(path, tree->top, size) != 0 || (path[size] && path[size] != '/'))
        return NULL;
    return path + size + (path[size] == '/');
}

/* The index at which the path is in the sorted files, or would be inserted. */
static size_t lower_bound(const Tree *tree, const char *path)
{
    size_t low = 0, high = tree->files.len;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (strcmp(tree->files.items[middle], path) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

bool tree_has(const Tree *tree, const char *path)
{
    size_t position = lower_bound(tree, path);
    return position < tree->files.len && g_str_equal(tree->files.items[position], path);
}

/* `glob` may be NULL. What follows its last wildcard rules most files out cheaply. */
static size_t add_with_prefix(const Tree *tree, const char *prefix, const char *glob, TextList *files)
{
    const char *tail = glob ? glob + strlen(glob) : NULL;
    while (glob && tail > glob && !strchr(TREE_WILDCARDS "]}\\/", tail[-1]))
        tail--;
    size_t before = files->len;
    for (size_t i = lower_bound(tree, prefix); i < tree->files.len; i++) {
        const char *file = tree->files.items[i];
        if (!g_str_has_prefix(file, prefix))
            break;
        if (!glob || (strstr(file, tail) && glob_covers(glob, file)))
            *LIST_PUSH(tree->arena, files) = file;
    }
    return files->len - before;
}

size_t tree_expand(const Tree *tree, const char *path, TextList *files)
{
    if (tree_has(tree, path)) {
        *LIST_PUSH(tree->arena, files) = path;
        return 1;
    }
    g_autofree char *folder = g_strconcat(path, *path && !g_str_has_suffix(path, "/") ? "/" : "", NULL);
    size_t count = add_with_prefix(tree, folder, NULL, files);
    if (count || !strpbrk(path, TREE_WILDCARDS))
        return count;
    g_autofree char *prefix = g_strndup(path, strcspn(path, TREE_WILDCARDS "\\"));
    return add_with_prefix(tree, prefix, path, files);
}
