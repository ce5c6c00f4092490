/*
 * A home's contents as a stream of pieces: the head, the broker's key, rows, blobs, the end. A home or a
 * backup is read into a sink, and the reader verifies all that it passes on.
 */
#pragma once

#include "schemas/types.h"

typedef struct {
    /* NULL to count only. The piece ends with the call. */
    bool (*take)(void *data, const BackupPiece *piece, GError **error);
    void *data;
    StoreReport tally;
} Sink;

bool sink_put(Sink *sink, const BackupPiece *piece, GError **error);

/* Refuses a home that has no store. */
bool home_check_stocked(const char *home, GError **error);
/*
 * Reads in a child, so of what the sink does only its tally and its files last. The error is ERROR_CONFLICT
 * if a purge came between, and reading again will help.
 */
bool home_read(const char *home, Sink *sink, GError **error);
