#include "base/arena_paths.h"

#include <stdlib.h>
#include <string.h>

enum {
    MAX_LINKS = 40, /* the kernel's limit for one path */
};

const char *path_resolve(Arena *arena, const char *path)
{
    return arena_take(arena, realpath(path, NULL));
}

const char *path_parent(Arena *arena, const char *path)
{
    return arena_take(arena, g_path_get_dirname(path));
}

const char *path_join(Arena *arena, const char *folder, const char *name)
{
    return arena_take(arena, g_build_filename(folder, name, NULL));
}

bool path_is_within(const char *path, const char *folder)
{
    /* The root folder counts as an empty prefix, so that every absolute path is within it. */
    size_t size = folder[strspn(folder, "/")] ? strlen(folder) : 0;
    return strncmp(path, folder, size) == 0 && (path[size] == '/' || path[size] == '\0');
}

TextList path_links(Arena *arena, const char *path)
{
    TextList links = {0};
    const char *resolved = "/";
    for (const char *rest = path; *(rest += strspn(rest, "/")) && links.len < MAX_LINKS;) {
        size_t size = strcspn(rest, "/");
        const char *next =
            arena_take(arena, g_canonicalize_filename(arena_copy(arena, rest, size), resolved));
        g_autofree char *target = g_file_read_link(next, NULL);
        rest += size;
        if (!target) {
            resolved = next;
            continue;
        }
        *LIST_PUSH(arena, &links) = next;
        rest = arena_printf(arena, "%s%s", target, rest);
        if (g_path_is_absolute(target))
            resolved = "/";
    }
    return links;
}

TextList folder_names(Arena *arena, const char *folder)
{
    TextList names = {0};
    g_autoptr(GDir) entries = g_dir_open(folder, 0, NULL);
    for (const char *name; entries && (name = g_dir_read_name(entries));)
        *LIST_PUSH(arena, &names) = arena_text(arena, name);
    return names;
}

TextList folder_paths(Arena *arena, const char *folder)
{
    TextList paths = folder_names(arena, folder);
    LIST_EACH (path, paths)
        *path = path_join(arena, folder, *path);
    return paths;
}
