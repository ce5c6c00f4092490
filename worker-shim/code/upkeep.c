#include "worker-shim/code/upkeep.h"

#include <sys/stat.h>

#include "base/clock.h"
#include "base/files.h"
#include "base/paths.h"
#include "git/git.h"
#include "worker-shim/code/loans.h"

#define LONGEST_IDLE (30 * DAY)

enum {
    MOST_PACKS = 8,
};

static bool is_long_idle(const char *mirror)
{
    struct stat status;
    return stat(mirror, &status) == 0 && clock_wall() - status.st_mtime * SECOND > LONGEST_IDLE;
}

static int count_packs(const char *mirror, Arena *arena)
{
    g_autoptr(GDir) entries = g_dir_open(arena_printf(arena, "%s/objects/pack", mirror), 0, NULL);
    int packs = 0;
    for (const char *name; entries && (name = g_dir_read_name(entries));)
        packs += g_str_has_suffix(name, ".pack");
    return packs;
}

static void consolidate(const char *path, Arena *arena)
{
    g_auto(Descriptor) turn = file_lock(arena_printf(arena, "%s/consolidating", path), NULL);
    if (turn < 0)
        return;
    Git mirror = git_in(path, arena);
    git_set_variable(&mirror, "GIT_DIR", path);
    git_set_variable(&mirror, "GIT_CONFIG_GLOBAL", "/dev/null");
    /* This joins the small packs, whatever is in them, and leaves a large history as it is. */
    GIT(&mirror, NULL, "-c", "core.fsync=all", "repack", "-d", "-n", "--quiet", "--geometric=2",
        "--no-write-bitmap-index");
    GIT(&mirror, NULL, "-c", "core.fsync=all", "pack-refs", "--all");
}

void mirrors_tend(Arena *arena)
{
    const char *folder = arena_printf(arena, "%s/" HOME_MIRRORS, arena_take(arena, home_path()));
    g_autoptr(GDir) entries = g_dir_open(folder, 0, NULL);
    for (const char *name; entries && (name = g_dir_read_name(entries));) {
        const char *path = arena_printf(arena, "%s/%s", folder, name);
        if (g_str_has_suffix(name, MIRROR_DROPPED_SUFFIX))
            tree_remove(path, NULL);
        else if (is_long_idle(path) && !folder_has(path, MIRROR_LOCAL_MARK))
            mirror_drop(path, arena);
        else if (count_packs(path, arena) > MOST_PACKS)
            consolidate(path, arena);
    }
}
