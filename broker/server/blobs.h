/* Blobs are files named by their SHA-256, in a folder for each team, unless they are in a database. They are
 * sent in chunks. */
#pragma once

#include "broker/database/database.h"

typedef struct Blobs Blobs;

Blobs *blobs_new(const char *folder);
void blobs_free(Blobs *blobs);
/* Keeps the blobs in the database from now on, and forgets the uploads that are under way. */
void blobs_share(Blobs *blobs, Database *database);

/* A blob is synced, and has its name, before the reply says that it is whole. */
bool blobs_put(Blobs *blobs, int64_t team, const BlobPut *request, BlobChunk *reply, GError **error);
bool blobs_get(Blobs *blobs, int64_t team, const BlobGet *request, BlobChunk *reply, Arena *arena,
               GError **error);

void blobs_purge(Blobs *blobs, int64_t team);
/* In a database, a purge is carried out by repeated calls of this. */
void blobs_sweep(Blobs *blobs);
/* The teams that have blobs. */
IntList blobs_teams(Blobs *blobs, Arena *arena);
