#include "worker-shim/code/mirror_cleanup.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/arena_paths.h"
#include "base/clock.h"
#include "base/error.h"
#include "base/files.h"
#include "base/paths.h"
#include "git/git.h"
#include "worker-shim/code/worktree_record.h"

/* This file marks the mirror of a repository on this machine, whose base the broker may not have. */
#define MIRROR_LOCAL_MARK "local"
/* A mirror is renamed with this suffix before it is removed. */
#define MIRROR_DROPPED_SUFFIX ".dropped"
#define BORROWERS_FOLDER "borrowers"
#define MAX_IDLE_TIME (30 * DAY)
#define MAX_LINKS_AGE HOUR

enum {
    MAX_PACKS = 8,
};

/*
 * Whether the open folder still has this path. The mirror may have been removed while we waited for its lock.
 */
static bool is_still_at_path(int folder, const char *path)
{
    struct stat opened, named;
    return fstat(folder, &opened) == 0 && stat(path, &named) == 0 && opened.st_ino == named.st_ino;
}

bool mirror_hold(const char *mirror, bool is_local, Arena *arena, GError **error)
{
    while (folder_make(mirror, error)) {
        g_auto(Descriptor) folder = open(mirror, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
        if (folder < 0 ? errno != ENOENT : TEMP_FAILURE_RETRY(flock(folder, LOCK_SH)) != 0)
            return fail_errno(error, ERROR_FAILED, "cannot lock %s", mirror);
        if (!is_still_at_path(folder, mirror))
            continue;
        /* The descriptor stays open to hold the lock. The folder's time records the last use. */
        futimens(g_steal_fd(&folder), NULL);
        return !is_local || folder_has(mirror, MIRROR_LOCAL_MARK) ||
               file_save(arena_printf(arena, "%s/" MIRROR_LOCAL_MARK, mirror), "", error);
    }
    return false;
}

static const char *borrower_path(const char *mirror, const char *worktree, Arena *arena)
{
    return arena_printf(arena, "%s/" BORROWERS_FOLDER "/%s", mirror, worktree);
}

bool mirror_add_borrower(const char *mirror, const char *worktree, const char *checkout, Arena *arena,
                         GError **error)
{
    const char *folder = borrower_path(mirror, "", arena);
    mirror_remove_borrower(mirror, worktree, arena);
    return folder_make(folder, error) &&
           (symlink(checkout, borrower_path(mirror, worktree, arena)) == 0 ||
            fail_errno(error, ERROR_FAILED, "cannot write in %s", folder)) &&
           folder_sync(folder, error);
}

void mirror_remove_borrower(const char *mirror, const char *worktree, Arena *arena)
{
    unlink(borrower_path(mirror, worktree, arena));
}

static bool has_borrowers(const char *mirror, Arena *arena)
{
    TextList names = folder_names(arena, borrower_path(mirror, "", arena));
    LIST_EACH (name, names)
        if (worktree_is_recorded(*name) || access(borrower_path(mirror, *name, arena), F_OK) == 0 ||
            errno != ENOENT)
            return true;
    return false;
}

void mirror_remove_unless_borrowed(const char *mirror, Arena *arena)
{
    /* The mirror is renamed first, so that a crash leaves no mirror with missing objects. */
    const char *dropped = arena_printf(arena, "%s" MIRROR_DROPPED_SUFFIX, mirror);
    if (!has_borrowers(mirror, arena) && tree_remove(dropped, NULL) && rename(mirror, dropped) == 0) {
        tree_remove(arena_printf(arena, "%s" MIRROR_LINKS_SUFFIX, mirror), NULL);
        tree_remove(dropped, NULL);
    }
}

void mirror_remove_if_unused(const char *mirror, Arena *arena)
{
    g_auto(Descriptor) folder = open(mirror, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder >= 0 && flock(folder, LOCK_EX | LOCK_NB) == 0 && is_still_at_path(folder, mirror))
        mirror_remove_unless_borrowed(mirror, arena);
}

static bool is_older_than(const char *path, int64_t age)
{
    struct stat status;
    return stat(path, &status) == 0 && clock_wall() - status.st_mtime * SECOND > age;
}

/* A step that was killed leaves its links, and they would keep files that the user has deleted. */
static void remove_old_links(const char *folder, Arena *arena)
{
    TextList paths = folder_paths(arena, folder);
    LIST_EACH (path, paths)
        if (is_older_than(*path, MAX_LINKS_AGE))
            tree_remove(*path, NULL);
    rmdir(folder);
}

static int count_packs(const char *mirror, Arena *arena)
{
    TextList names = folder_names(arena, path_join(arena, mirror, "objects/pack"));
    int packs = 0;
    LIST_EACH (name, names)
        packs += g_str_has_suffix(*name, ".pack");
    return packs;
}

static void repack(const char *path, Arena *arena)
{
    g_auto(Descriptor) held_lock = file_lock(arena_printf(arena, "%s/consolidating", path), NULL);
    if (held_lock < 0)
        return;
    Git mirror = git_in(path, arena);
    git_set_variable(&mirror, "GIT_DIR", path);
    git_set_variable(&mirror, "GIT_CONFIG_GLOBAL", "/dev/null");
    /* This joins the small packs, whatever is in them, and leaves a large history as it is. */
    GIT(&mirror, NULL, "-c", "core.fsync=all", "repack", "-d", "-n", "--quiet", "--geometric=2",
        "--no-write-bitmap-index");
    GIT(&mirror, NULL, "-c", "core.fsync=all", "pack-refs", "--all");
}

void mirrors_clean_up(Arena *arena)
{
    TextList paths = folder_paths(arena, path_join(arena, arena_take(arena, home_path()), HOME_MIRRORS));
    LIST_EACH (path, paths) {
        if (g_str_has_suffix(*path, MIRROR_DROPPED_SUFFIX))
            tree_remove(*path, NULL);
        else if (g_str_has_suffix(*path, MIRROR_LINKS_SUFFIX))
            remove_old_links(*path, arena);
        else if (is_older_than(*path, MAX_IDLE_TIME) && !folder_has(*path, MIRROR_LOCAL_MARK))
            mirror_remove_if_unused(*path, arena);
        else if (count_packs(*path, arena) > MAX_PACKS)
            repack(*path, arena);
    }
}
