/*
 * A home's contents as a stream of pieces: the head, the broker's key, rows, blobs, the end. A home or a
 * backup is read into a sink, and the reader verifies all that it passes on.
 */
#pragma once

#include "schemas/types.h"

typedef struct {
    /* NULL to count only. The item ends with the call. */
    bool (*take)(void *data, const BackupItem *item, GError **error);
    void *data;
    StoreReport totals;
} BackupSink;

bool backup_sink_put(BackupSink *sink, const BackupItem *item, GError **error);

/* Refuses a home that has no store. */
bool home_check_has_store(const char *home, GError **error);
/*
 * Reads in a child, so of what the sink does only its totals and its files last. The error is ERROR_CONFLICT
 * if a purge came between, and reader again will help.
 */
bool home_read(const char *home, BackupSink *sink, GError **error);
