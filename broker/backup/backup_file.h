/* The file of a backup: see BackupItem. */
#pragma once

#include <zlib.h>

#include "broker/backup/stream.h"

typedef struct {
    int fd;
    const char *name; /* for messages */
    gzFile stream;
} BackupWriter;

/* A sink's `take`, with a BackupWriter. The last item closes the descriptor, and does not sync it. */
bool backup_file_write(void *writer, const BackupItem *item, GError **error);

/* Only its success says that the pieces were valid. */
bool backup_file_read(const char *path, BackupSink *sink, GError **error);
bool file_is_backup(const char *path);
