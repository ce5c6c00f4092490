#include "git/object_links.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/arena_paths.h"
#include "base/files.h"

enum {
    INDEX_ENTRY_BYTES = 28,
    /* A smaller history is copied in a few milliseconds. */
    MIN_OBJECTS = 2000,
    /* An agent's git waits for the copy under a file lease, which Linux ends after 45 seconds. */
    MAX_OBJECTS = 1000000,
    MAX_PACK_BYTES = 1 << 30,
};

typedef struct {
    TextList folders, files; /* relative to the folder of objects */
    int64_t objects, pack_bytes;
} ObjectFiles;

static void list_folder(const char *objects, const char *folder, ObjectFiles *found, Arena *arena)
{
    TextList names = folder_names(arena, path_join(arena, objects, folder));
    *LIST_PUSH(arena, &found->folders) = folder;
    LIST_EACH (name, names) {
        const char *file = path_join(arena, folder, *name);
        struct stat status;
        if (!g_str_equal(folder, "pack"))
            found->objects++;
        else if (g_str_has_suffix(file, ".idx") && stat(path_join(arena, objects, file), &status) == 0)
            found->objects += status.st_size / INDEX_ENTRY_BYTES;
        else if (g_str_has_suffix(file, ".pack") && stat(path_join(arena, objects, file), &status) == 0)
            found->pack_bytes += status.st_size;
        else
            continue;
        *LIST_PUSH(arena, &found->files) = file;
    }
}

/* The packs are listed last, because a gc that runs meanwhile moves loose objects there. */
static ObjectFiles list_files(const char *objects, Arena *arena)
{
    ObjectFiles found = {0};
    TextList names = folder_names(arena, objects);
    LIST_EACH (name, names)
        if (strlen(*name) == 2)
            list_folder(objects, *name, &found, arena);
    list_folder(objects, "pack", &found, arena);
    return found;
}

bool object_links_make(const char *objects, const char *links, Arena *arena)
{
    ObjectFiles found = list_files(objects, arena);
    bool is_linked = found.objects >= MIN_OBJECTS && found.objects <= MAX_OBJECTS &&
                     found.pack_bytes <= MAX_PACK_BYTES && !folder_has(objects, "info/alternates") &&
                     tree_remove(links, NULL);
    LIST_EACH (folder, found.folders)
        is_linked = is_linked && folder_make(path_join(arena, links, *folder), NULL);
    LIST_EACH (file, found.files)
        is_linked = is_linked && linkat(AT_FDCWD, path_join(arena, objects, *file), AT_FDCWD,
                                        path_join(arena, links, *file), AT_SYMLINK_FOLLOW) == 0;
    if (!is_linked)
        tree_remove(links, NULL);
    return is_linked;
}
