/* Blobs are files named by their SHA-256, in a folder for each team. They are sent in chunks. */
#pragma once

#include "schemas/types.h"

typedef struct Blobs Blobs;

Blobs *blobs_new(const char *folder);
void blobs_free(Blobs *blobs);

/* A blob is synced, and has its name, before the reply says that it is whole. */
bool blobs_put(Blobs *blobs, int64_t team, const BlobPut *request, BlobChunk *reply, GError **error);
bool blobs_get(Blobs *blobs, int64_t team, const BlobGet *request, BlobChunk *reply, Arena *arena,
               GError **error);

void blobs_purge(Blobs *blobs, int64_t team);
/* The teams that have a folder. */
IntList blobs_teams(Blobs *blobs, Arena *arena);
