/*
 * A home's contents as a stream of items: the head, the broker's key, rows, blobs and the end. A home or a
 * backup file is read into a sink, and the reader verifies each item that it passes on.
 */
#pragma once

#include "schemas/types.h"

typedef struct {
    /*
     * Receives each item, which is valid only during the call. If this is NULL, the items are only counted.
     */
    bool (*take)(void *data, const BackupItem *item, GError **error);
    void *data;
    StoreReport totals;
} BackupSink;

bool backup_sink_put(BackupSink *sink, const BackupItem *item, GError **error);

/* Refuses a home that has no store. */
bool home_check_has_store(const char *home, GError **error);
/*
 * Reads the home in a child process, so only the sink's totals and the files that it writes survive. The
 * error is ERROR_CONFLICT if a purge or a restore interfered, in which case the caller should try again.
 */
bool home_read(const char *home, BackupSink *sink, GError **error);
