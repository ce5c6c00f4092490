/* Blobs in the database. The functions do what those of broker/server/blobs.h do with files. */
#pragma once

#include "broker/database/database.h"

typedef struct SharedBlobs SharedBlobs;

SharedBlobs *shared_blobs_new(Database *database);
void shared_blobs_free(SharedBlobs *blobs);

/* An upload that another broker began starts again from its first chunk. */
bool shared_blobs_put(SharedBlobs *blobs, int64_t team, const BlobPut *request, BlobChunk *reply,
                      GError **error);
bool shared_blobs_get(SharedBlobs *blobs, int64_t team, const BlobGet *request, BlobChunk *reply,
                      Arena *arena, GError **error);
IntList shared_blobs_teams(SharedBlobs *blobs, Arena *arena);
/* The chunks are deleted a few at a time, by shared_blobs_sweep. */
void shared_blobs_purge(SharedBlobs *blobs, int64_t team);
void shared_blobs_sweep(SharedBlobs *blobs);
