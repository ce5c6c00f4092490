/* Reading a home, to check it or into a backup that appears whole or not at all. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/files.h"
#include "base/paths.h"
#include "broker/care/backup_file.h"
#include "broker/care/care.h"

enum {
    MOST_READINGS = 5,
};

/* It has no name until it is whole, where the file system allows that, so even SIGKILL leaves nothing. */
typedef struct {
    int fd;
    char *folder, *path;
    bool named;
} Draft;

static void draft_clear(Draft *draft)
{
    if (draft->named)
        unlink(draft->path);
    if (draft->fd >= 0)
        close(draft->fd);
    g_free(draft->folder);
    g_free(draft->path);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Draft, draft_clear)

static bool draft_open(Draft *draft, const char *target, GError **error)
{
    draft->folder = g_path_get_dirname(target);
    draft->path =
        g_strdup_printf("%s/.squadbus-backup-%08x%08x", draft->folder, g_random_int(), g_random_int());
    draft->fd = open(draft->folder, O_TMPFILE | O_WRONLY | O_CLOEXEC, 0600);
    if (draft->fd < 0) {
        draft->fd = open(draft->path, O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, 0600);
        draft->named = draft->fd >= 0;
    }
    return draft->fd >= 0 ||
           fail_errno(error, errno == ENOSPC ? ERROR_STORAGE : ERROR_INVALID, "cannot write %s", target);
}

static bool draft_publish(Draft *draft, const char *target, GError **error)
{
    if (fsync(draft->fd) != 0)
        return fail_errno(error, ERROR_STORAGE, "cannot write %s", target);
    g_autofree char *nameless = g_strdup_printf("/proc/self/fd/%d", draft->fd);
    draft->named = draft->named || linkat(AT_FDCWD, nameless, AT_FDCWD, draft->path, AT_SYMLINK_FOLLOW) == 0;
    if (!draft->named || rename(draft->path, target) != 0)
        return fail_errno(error, ERROR_STORAGE, "cannot write %s", target);
    draft->named = false;
    return folder_sync(draft->folder, error);
}

static bool check_replaceable(const char *file, GError **error)
{
    struct stat status;
    if (stat(file, &status) != 0)
        return true;
    if (!S_ISREG(status.st_mode))
        return fail(error, ERROR_INVALID, "%s is not a plain file; name the file that the backup should be",
                    file);
    return status.st_size == 0 || backup_file_is_one(file) ||
           fail(error, ERROR_CONFLICT, "%s exists and is not a backup; remove it, or choose another name",
                file);
}

static bool read_once(const char *home, const char *target, StoreReport *report, GError **error)
{
    g_auto(Draft) draft = {.fd = -1};
    if (target && !draft_open(&draft, target, error))
        return false;
    Sink sink = {.take = target ? backup_file_write : NULL, .data = &(BackupWriter){draft.fd, target, NULL}};
    if (!home_read(home, &sink, error))
        return false;
    *report = sink.tally;
    return !target || draft_publish(&draft, target, error);
}

/* `target` may be NULL. */
static bool read_home(const char *home, const char *target, StoreReport *report, GError **error)
{
    if (!home_check_stocked(home, error))
        return false;
    for (int readings = 1;; readings++) {
        g_autoptr(GError) cause = NULL;
        if (read_once(home, target, report, &cause))
            return true;
        if (error_code(cause) != ERROR_CONFLICT || readings == MOST_READINGS)
            return fail(error, error_code(cause), "%s", cause->message);
    }
}

bool care_backup(const char *home, const char *file, StoreReport *report, Arena *arena, GError **error)
{
    /* A link stays, and leads to the new backup. */
    g_autofree char *real = realpath(file, NULL);
    if (!check_replaceable(file, error) || !read_home(home, real ? real : file, report, error))
        return false;
    /* It holds the broker's key. */
    home_register(file);
    report->file = arena_text(arena, file);
    return true;
}

bool care_check(const char *home, const char *file, StoreReport *report, Arena *arena, GError **error)
{
    if (!file)
        return read_home(home, NULL, report, error);
    Sink sink = {0};
    if (!backup_file_read(file, &sink, error))
        return false;
    *report = sink.tally;
    report->file = arena_text(arena, file);
    return true;
}
