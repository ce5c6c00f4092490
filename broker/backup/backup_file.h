/* Reading and writing a backup file. BackupItem describes its format. */
#pragma once

#include <zlib.h>

#include "broker/backup/stream.h"

typedef struct {
    int fd;
    const char *name; /* for messages */
    gzFile stream;
} BackupWriter;

/*
 * A BackupSink's `take`, whose data is a BackupWriter. The last item closes the descriptor, but does not sync
 * it.
 */
bool backup_file_write(void *writer, const BackupItem *item, GError **error);

/* Passes the file's items to the sink. They can be trusted only if the function returns true. */
bool backup_file_read(const char *path, BackupSink *sink, GError **error);
bool file_is_backup(const char *path);
