/* Checks a home, or writes it to a backup file that appears whole or not at all. */
#include "broker/backup/backup.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/files.h"
#include "base/paths.h"
#include "broker/backup/backup_file.h"
#include "broker/backup/missing_blobs.h"

enum {
    MAX_ATTEMPTS = 5,
};

/*
 * Where the file system allows it, the file has no name until it is complete, so even SIGKILL leaves nothing
 * behind.
 */
typedef struct {
    int fd;
    char *folder, *path;
    bool named;
} TempFile;

static void temp_file_clear(TempFile *temp)
{
    if (temp->named)
        unlink(temp->path);
    if (temp->fd >= 0)
        close(temp->fd);
    g_free(temp->folder);
    g_free(temp->path);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(TempFile, temp_file_clear)

static bool temp_file_open(TempFile *temp, const char *target, GError **error)
{
    temp->folder = g_path_get_dirname(target);
    temp->path =
        g_strdup_printf("%s/.squadbus-backup-%08x%08x", temp->folder, g_random_int(), g_random_int());
    temp->fd = open(temp->folder, O_TMPFILE | O_WRONLY | O_CLOEXEC, 0600);
    if (temp->fd < 0) {
        temp->fd = open(temp->path, O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, 0600);
        temp->named = temp->fd >= 0;
    }
    return temp->fd >= 0 ||
           fail_errno(error, errno == ENOSPC ? ERROR_STORAGE : ERROR_INVALID, "cannot write %s", target);
}

static bool temp_file_publish(TempFile *temp, const char *target, GError **error)
{
    if (fsync(temp->fd) != 0)
        return fail_errno(error, ERROR_STORAGE, "cannot write %s", target);
    g_autofree char *fd_path = g_strdup_printf("/proc/self/fd/%d", temp->fd);
    temp->named = temp->named || linkat(AT_FDCWD, fd_path, AT_FDCWD, temp->path, AT_SYMLINK_FOLLOW) == 0;
    if (!temp->named || rename(temp->path, target) != 0)
        return fail_errno(error, ERROR_STORAGE, "cannot write %s", target);
    temp->named = false;
    return folder_sync(temp->folder, error);
}

static bool check_replaceable(const char *file, GError **error)
{
    struct stat status;
    if (stat(file, &status) != 0)
        return true;
    if (!S_ISREG(status.st_mode))
        return fail(error, ERROR_INVALID, "%s is not a plain file; name the file that the backup should be",
                    file);
    return status.st_size == 0 || file_is_backup(file) ||
           fail(error, ERROR_CONFLICT, "%s exists and is not a backup; remove it, or choose another name",
                file);
}

static bool try_read_home(const char *home, const char *target, StoreReport *report, GError **error)
{
    g_auto(TempFile) temp = {.fd = -1};
    if (target && !temp_file_open(&temp, target, error))
        return false;
    /* A missing blob stops no backup, because all the rest is still worth saving. */
    g_autoptr(MissingBlobs) missing = missing_blobs_new();
    BackupSink sink =
        target ? (BackupSink){.take = backup_file_write, .data = &(BackupWriter){temp.fd, target, NULL}}
               : (BackupSink){.take = missing_blobs_take, .data = missing};
    if (!home_read(home, &sink, error))
        return false;
    *report = sink.totals;
    return !target || temp_file_publish(&temp, target, error);
}

/* Writes a backup to `target`, or only checks the home if `target` is NULL. */
static bool read_home(const char *home, const char *target, StoreReport *report, GError **error)
{
    if (!home_check_has_store(home, error))
        return false;
    for (int attempt = 1;; attempt++) {
        g_autoptr(GError) cause = NULL;
        if (try_read_home(home, target, report, &cause))
            return true;
        if (error_code(cause) != ERROR_CONFLICT || attempt == MAX_ATTEMPTS)
            return fail(error, error_code(cause), "%s", cause->message);
    }
}

bool backup_create(const char *home, const char *file, StoreReport *report, Arena *arena, GError **error)
{
    /* If the file is a symbolic link, the link is kept and its target is replaced. */
    g_autofree char *real = realpath(file, NULL);
    if (!check_replaceable(file, error) || !read_home(home, real ? real : file, report, error))
        return false;
    /* A backup holds the broker's secret key, so sandboxes must hide it. */
    home_register(file);
    report->file = arena_text(arena, file);
    return true;
}

bool backup_check(const char *home, const char *file, StoreReport *report, Arena *arena, GError **error)
{
    if (!file)
        return read_home(home, NULL, report, error);
    g_autoptr(MissingBlobs) missing = missing_blobs_new();
    BackupSink sink = {.take = missing_blobs_take, .data = missing};
    if (!backup_file_read(file, &sink, error))
        return false;
    *report = sink.totals;
    report->file = arena_text(arena, file);
    return true;
}
