/* Finds the blobs that the rows of a stream name, and that the stream lacks. */
#pragma once

#include "schemas/types.h"

typedef struct MissingBlobs MissingBlobs;

MissingBlobs *missing_blobs_new(void);
void missing_blobs_free(MissingBlobs *missing);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MissingBlobs, missing_blobs_free)

/* A BackupSink's `take`. It fails at the end of the stream if a blob is missing. */
bool missing_blobs_take(void *missing, const BackupItem *item, GError **error);
