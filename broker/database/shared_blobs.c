#include "broker/database/shared_blobs.h"

#include <inttypes.h>

#include "base/error.h"

typedef struct {
    StoredBlob blob; /* its size is what has arrived so far */
    GChecksum *hash;
} Upload;

struct SharedBlobs {
    Database *database;
    GHashTable *uploads; /* by team and hash */
    GArray *unwanted;    /* of StoredBlob: uploads to delete, or whole teams where `upload` is 0 */
};

static void upload_free(void *data)
{
    g_checksum_free(((Upload *)data)->hash);
    g_free(data);
}

SharedBlobs *shared_blobs_new(Database *database)
{
    SharedBlobs *blobs = g_new(SharedBlobs, 1);
    *blobs = (SharedBlobs){database, g_hash_table_new_full(g_str_hash, g_str_equal, g_free, upload_free),
                           g_array_new(FALSE, FALSE, sizeof(StoredBlob))};
    return blobs;
}

void shared_blobs_free(SharedBlobs *blobs)
{
    g_hash_table_destroy(blobs->uploads);
    g_array_unref(blobs->unwanted);
    g_free(blobs);
}

static Upload *begin_upload(SharedBlobs *blobs, int64_t team, const char *name)
{
    Upload *upload = g_new(Upload, 1);
    *upload = (Upload){{.team = team, .upload = random_id()}, g_checksum_new(G_CHECKSUM_SHA256)};
    g_hash_table_insert(blobs->uploads, g_strdup(name), upload);
    return upload;
}

static bool finish_upload(SharedBlobs *blobs, const Upload *upload, const BlobPut *request, GError **error)
{
    StoredBlob blob = upload->blob;
    if (blob.size != request->size || !g_str_equal(g_checksum_get_string(upload->hash), request->hash)) {
        g_array_append_val(blobs->unwanted, blob);
        return fail(error, ERROR_INVALID, "the blob does not have the hash that names it");
    }
    blob.hash = request->hash;
    return database_put_blob(blobs->database, &blob, error);
}

bool shared_blobs_put(SharedBlobs *blobs, int64_t team, const BlobPut *request, BlobChunk *reply,
                      GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    const char *name = arena_printf(arena, "%" PRId64 "/%s", team, request->hash);
    Upload *upload = g_hash_table_lookup(blobs->uploads, name);
    BlobChunk stored = {.size = -1};
    if (!upload && !database_get_chunk(blobs->database, team, &(BlobGet){request->hash, INT64_MAX}, &stored,
                                       arena, error))
        return false;
    *reply = (BlobChunk){.size = request->size};
    if (stored.size >= 0)
        return true;
    upload = upload ? upload : begin_upload(blobs, team, name);
    /* A chunk at any other offset is ignored, and the reply tells the client where to continue. */
    Bytes chunk = request->offset == upload->blob.size ? request->data : (Bytes){"", 0};
    if (chunk.size && !database_put_chunk(blobs->database, &upload->blob, chunk, error))
        return false;
    g_checksum_update(upload->hash, chunk.data, (gssize)chunk.size);
    reply->size = upload->blob.size += (int64_t)chunk.size;
    if (reply->size < request->size)
        return true;
    bool done = finish_upload(blobs, upload, request, error);
    g_hash_table_remove(blobs->uploads, name);
    return done;
}

bool shared_blobs_get(SharedBlobs *blobs, int64_t team, const BlobGet *request, BlobChunk *reply,
                      Arena *arena, GError **error)
{
    return database_get_chunk(blobs->database, team, request, reply, arena, error) &&
           (reply->size >= 0 || fail(error, ERROR_NOT_FOUND, "there is no blob %s", request->hash));
}

IntList shared_blobs_teams(SharedBlobs *blobs, Arena *arena)
{
    IntList teams = {0};
    database_list_blob_teams(blobs->database, &teams, arena, NULL);
    return teams;
}

static gboolean is_of_team(G_GNUC_UNUSED void *name, void *upload, void *team)
{
    return ((Upload *)upload)->blob.team == *(int64_t *)team;
}

void shared_blobs_purge(SharedBlobs *blobs, int64_t team)
{
    g_hash_table_foreach_remove(blobs->uploads, is_of_team, &team);
    g_array_append_val(blobs->unwanted, (StoredBlob){.team = team});
}

void shared_blobs_sweep(SharedBlobs *blobs)
{
    const StoredBlob *first = blobs->unwanted->len ? &g_array_index(blobs->unwanted, StoredBlob, 0) : NULL;
    bool is_done;
    if (first && database_purge_chunks(blobs->database, first->team, first->upload, &is_done, NULL) &&
        is_done)
        g_array_remove_index_fast(blobs->unwanted, 0);
}
