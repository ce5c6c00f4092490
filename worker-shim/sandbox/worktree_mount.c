#include "worker-shim/sandbox/worktree_mount.h"

#include <string.h>

#include "base/files.h"
#include "base/paths.h"
#include "base/text_list.h"
#include "client/agents.h"
#include "worker-shim/sandbox/backend.h"

#define INSIDE_PROJECT INSIDE_FOLDER "/project"

static bool contains_real_path(const char *folder, const char *path, Arena *arena)
{
    const char *real = path_resolve(arena, path);
    return real && path_is_within(real, folder);
}

static bool contains_strictly(const char *folder, const char *path)
{
    return path && path_is_within(path, folder) && !g_str_equal(path, folder);
}

const char *worktree_mount_point(const char *root, const char *checkout, Arena *arena)
{
    const char *real = folder_has(root, ".git") ? path_resolve(arena, root) : NULL;
    /*
     * A worktree may not hide the user's home, squadbus's home or itself, as it would in a repository of
     * dotfiles.
     */
    if (!real || contains_real_path(real, g_get_home_dir(), arena) ||
        contains_real_path(real, arena_take(arena, home_path()), arena) || path_is_within(checkout, real))
        return NULL;
    return real;
}

PairList worktree_mount_overlays(const char *root, char **environment, Arena *arena)
{
    g_autoptr(GString) folders = g_string_new(g_environ_getenv(environment, "PATH"));
    for (const char *const *name = (const char *[]){"VIRTUAL_ENV", "CONDA_PREFIX", NULL}; *name; name++)
        if (g_environ_getenv(environment, *name))
            g_string_append_printf(folders, ":%s/bin", g_environ_getenv(environment, *name));
    g_auto(GStrv) entries = g_strsplit(folders->str, ":", -1);
    TextList seen = {0};
    PairList overlays = {0};
    for (char **entry = entries; *entry; entry++) {
        const char *top =
            g_path_is_absolute(*entry) ? path_resolve(arena, arena_printf(arena, "%s/..", *entry)) : NULL;
        if (!contains_strictly(root, top) || text_list_has(seen, top) ||
            !(folder_has(top, "pyvenv.cfg") || folder_has(top, "conda-meta")))
            continue;
        *LIST_PUSH(arena, &seen) = top;
        *LIST_PUSH(arena, &overlays) = (Pair){top, top};
    }
    return overlays;
}

TextList parent_instructions(const char *root, Arena *arena)
{
    TextList found = {0};
    for (const char *folder = root; folder && folder[1];) {
        folder = path_parent(arena, folder);
        LIST_EACH (name, agents_combined()->instructions)
            if (folder_has(folder, *name))
                *LIST_PUSH(arena, &found) = path_join(arena, folder, *name);
    }
    return found;
}

static const char *replace_prefix(const char *path, const char *from, const char *to, Arena *arena)
{
    return arena_printf(arena, "%s%s", to, path + strlen(from));
}

/*
 * An agent may have put a link on the way to the path, so that another path would be mounted over or created.
 */
static bool is_safe_mount_point(const Confinement *confinement, const char *path, Arena *arena)
{
    const char *top = confinement->shown_at ? confinement->shown_at : confinement->checkout;
    return !top || !path_is_within(path, top) ||
           !path_links(arena, replace_prefix(path, top, confinement->checkout, arena)).len;
}

MountList worktree_mount_list(const Confinement *confinement, MountTable *table, Arena *arena)
{
    const char *root = confinement->shown_at;
    MountList planned = mount_table_mounts(table), mounts = {0}, grants = {0};
    LIST_EACH (mount, planned) {
        if (!root || !path_is_within(mount->path, root))
            *LIST_PUSH(arena, &mounts) = *mount;
        else if (mount->access == ACCESS_WRITE && contains_strictly(root, mount->path) &&
                 is_safe_mount_point(confinement, mount->path, arena))
            *LIST_PUSH(arena, &grants) = *mount;
    }
    if (root)
        *LIST_PUSH(arena, &mounts) =
            (Mount){root, mount_table_access(table, confinement->checkout), confinement->checkout};
    /* A read-only worktree has no room for the mount point of a path that --sandbox-writable names. */
    LIST_EACH (grant, grants)
        if (confinement->may_write)
            *LIST_PUSH(arena, &mounts) = *grant;
    LIST_EACH (overlay, confinement->overlays)
        if (mount_table_access(table, overlay->value) != ACCESS_HIDDEN &&
            is_safe_mount_point(confinement, overlay->name, arena))
            *LIST_PUSH(arena, &mounts) = (Mount){overlay->name, ACCESS_READ, overlay->value};
    return mounts;
}

static bool is_hidden_by_worktree(const Confinement *confinement, const char *real)
{
    if (!real || !path_is_within(real, confinement->shown_at) || !g_file_test(real, G_FILE_TEST_IS_REGULAR))
        return false;
    LIST_EACH (overlay, confinement->overlays)
        if (path_is_within(real, overlay->name))
            return false;
    return true;
}

void worktree_mount_keep_program(const Confinement *confinement, MountTable *table, Program *program,
                                 MountList *mounts, Arena *arena)
{
    const char *root = confinement->shown_at;
    if (!root || !confinement->agent)
        return;
    TextList words = {0};
    bool argv_changed = false;
    text_list_add_all(arena, &words, program->argv);
    for (size_t i = 0; i < words.len; i++) {
        const char *word = words.items[i];
        if (g_str_equal(word, confinement->agent) && !strchr(word, '/'))
            word = arena_take(arena, g_find_program_in_path(word));
        const char *real = word && g_path_is_absolute(word) ? path_resolve(arena, word) : NULL;
        if (!is_hidden_by_worktree(confinement, real))
            continue;
        words.items[i] = replace_prefix(real, root, INSIDE_PROJECT, arena);
        argv_changed = true;
    }
    if (!argv_changed)
        return;
    *LIST_PUSH(arena, &words) = NULL;
    program->argv = words.items;
    *LIST_PUSH(arena, mounts) = (Mount){INSIDE_PROJECT, ACCESS_READ, root};
    MountList planned = mount_table_mounts(table);
    LIST_EACH (mount, planned)
        if (mount->access == ACCESS_HIDDEN && path_is_within(mount->path, root))
            *LIST_PUSH(arena, mounts) =
                (Mount){replace_prefix(mount->path, root, INSIDE_PROJECT, arena), ACCESS_HIDDEN, mount->path};
}
