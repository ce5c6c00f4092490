#include "worker-shim/code/loans.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/files.h"
#include "worker-shim/code/records.h"

#define BORROWERS "borrowers"

/* A mirror that was dropped while this waited for its lock has another name by now. */
static bool is_at(int folder, const char *path)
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
        if (!is_at(folder, mirror))
            continue;
        /* The descriptor stays open, and its time is that of the last use. */
        futimens(g_steal_fd(&folder), NULL);
        return !is_local || folder_has(mirror, MIRROR_LOCAL_MARK) ||
               file_save(arena_printf(arena, "%s/" MIRROR_LOCAL_MARK, mirror), "", error);
    }
    return false;
}

static const char *loan_path(const char *mirror, const char *worktree, Arena *arena)
{
    return arena_printf(arena, "%s/" BORROWERS "/%s", mirror, worktree);
}

bool mirror_lend(const char *mirror, const char *worktree, const char *checkout, Arena *arena, GError **error)
{
    const char *folder = loan_path(mirror, "", arena);
    mirror_take_back(mirror, worktree, arena);
    return folder_make(folder, error) &&
           (symlink(checkout, loan_path(mirror, worktree, arena)) == 0 ||
            fail_errno(error, ERROR_FAILED, "cannot write in %s", folder)) &&
           folder_sync(folder, error);
}

void mirror_take_back(const char *mirror, const char *worktree, Arena *arena)
{
    unlink(loan_path(mirror, worktree, arena));
}

static bool is_lent(const char *mirror, Arena *arena)
{
    g_autoptr(GDir) entries = g_dir_open(loan_path(mirror, "", arena), 0, NULL);
    for (const char *name; entries && (name = g_dir_read_name(entries));)
        if (worktree_is_recorded(name) || access(loan_path(mirror, name, arena), F_OK) == 0 ||
            errno != ENOENT)
            return true;
    return false;
}

void mirror_drop(const char *mirror, Arena *arena)
{
    g_auto(Descriptor) folder = open(mirror, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0 || flock(folder, LOCK_EX | LOCK_NB) != 0 || !is_at(folder, mirror) ||
        is_lent(mirror, arena))
        return;
    /* Renamed first, so that a crash leaves no mirror that lacks objects. */
    const char *dropped = arena_printf(arena, "%s" MIRROR_DROPPED_SUFFIX, mirror);
    if (tree_remove(dropped, NULL) && rename(mirror, dropped) == 0)
        tree_remove(dropped, NULL);
}
