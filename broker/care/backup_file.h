/* The file of a backup: see BackupPiece. */
#pragma once

#include <zlib.h>

#include "broker/care/pieces.h"

typedef struct {
    int fd;
    const char *name; /* for messages */
    gzFile stream;
} BackupWriter;

/* A sink's `take`, with a BackupWriter. The last piece closes the descriptor, and does not sync it. */
bool backup_file_write(void *writer, const BackupPiece *piece, GError **error);

/* Only its success says that the pieces were sound. */
bool backup_file_read(const char *path, Sink *sink, GError **error);
bool backup_file_is_one(const char *path);
