#include "broker/server/blobs.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/files.h"
#include "broker/database/shared_blobs.h"

#define PART_SUFFIX ".part"

/* The hash is computed as the chunks arrive, so that the last chunk takes no longer than the others. */
typedef struct {
    GChecksum *hash;
    int64_t size;
} Upload;

struct Blobs {
    char *folder;
    GHashTable *uploads; /* by the path of the partial file */
    SharedBlobs *shared;
};

static void upload_free(void *data)
{
    g_checksum_free(((Upload *)data)->hash);
    g_free(data);
}

Blobs *blobs_new(const char *folder)
{
    Blobs *blobs = g_new(Blobs, 1);
    *blobs = (Blobs){g_strdup(folder),
                     .uploads = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, upload_free)};
    return blobs;
}

void blobs_free(Blobs *blobs)
{
    g_hash_table_destroy(blobs->uploads);
    g_free(blobs->folder);
    g_clear_pointer(&blobs->shared, shared_blobs_free);
    g_free(blobs);
}

void blobs_share(Blobs *blobs, Database *database)
{
    g_clear_pointer(&blobs->shared, shared_blobs_free);
    blobs->shared = shared_blobs_new(database);
}

static char *team_folder(const Blobs *blobs, int64_t team)
{
    return g_strdup_printf("%s/%" PRId64, blobs->folder, team);
}

/* The upload goes on from whatever an earlier broker had written to the partial file. */
static Upload *find_or_resume_upload(Blobs *blobs, const char *part_path, int fd)
{
    Upload *upload = g_hash_table_lookup(blobs->uploads, part_path);
    if (upload)
        return upload;
    upload = g_new(Upload, 1);
    *upload = (Upload){g_checksum_new(G_CHECKSUM_SHA256), 0};
    g_autofree guchar *chunk = g_malloc(LIMIT_CHUNK_BYTES);
    for (ssize_t size; (size = read(fd, chunk, LIMIT_CHUNK_BYTES)) > 0; upload->size += size)
        g_checksum_update(upload->hash, chunk, size);
    g_hash_table_insert(blobs->uploads, g_strdup(part_path), upload);
    return upload;
}

static bool sync_parent_folders(const Blobs *blobs, const char *path, GError **error)
{
    g_autofree char *folder = g_path_get_dirname(path);
    g_autofree char *home = g_path_get_dirname(blobs->folder);
    return folder_sync(folder, error) && folder_sync(blobs->folder, error) && folder_sync(home, error);
}

static bool finish_upload(Blobs *blobs, const char *part_path, const char *path, const BlobPut *request,
                          GError **error)
{
    const Upload *upload = g_hash_table_lookup(blobs->uploads, part_path);
    bool valid =
        upload->size == request->size && g_str_equal(g_checksum_get_string(upload->hash), request->hash);
    g_hash_table_remove(blobs->uploads, part_path);
    if (!valid) {
        unlink(part_path);
        return fail(error, ERROR_INVALID, "the blob does not have the hash that names it");
    }
    return (rename(part_path, path) == 0 || fail_errno(error, ERROR_STORAGE, "cannot write %s", path)) &&
           sync_parent_folders(blobs, path, error);
}

bool blobs_put(Blobs *blobs, int64_t team, const BlobPut *request, BlobChunk *reply, GError **error)
{
    if (blobs->shared)
        return shared_blobs_put(blobs->shared, team, request, reply, error);
    g_autofree char *folder = team_folder(blobs, team);
    g_autofree char *path = g_build_filename(folder, request->hash, NULL);
    g_autofree char *part_path = g_strconcat(path, PART_SUFFIX, NULL);
    *reply = (BlobChunk){.size = request->size};
    /*
     * The blob is complete, but a crash or a failed sync may have kept its new name from reaching the disk.
     */
    if (access(path, F_OK) == 0)
        return sync_parent_folders(blobs, path, error);
    if (!folder_make(folder, error))
        return false;
    g_auto(Descriptor) fd = open(part_path, O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    if (fd < 0)
        return fail_errno(error, ERROR_STORAGE, "cannot write %s", part_path);
    Upload *upload = find_or_resume_upload(blobs, part_path, fd);
    /* A chunk at any other offset is ignored, and the reply tells the client where to continue. */
    Bytes chunk = request->offset == upload->size ? request->data : (Bytes){"", 0};
    /*
     * Sync even if there is nothing to add, because an earlier broker may have died between a write and its
     * sync.
     */
    if (!write_all(fd, chunk.data, chunk.size) || fdatasync(fd) != 0) {
        error_set_errno(error, ERROR_STORAGE, "cannot write %s", part_path);
        g_hash_table_remove(blobs->uploads, part_path);
        unlink(part_path);
        return false;
    }
    g_checksum_update(upload->hash, chunk.data, (gssize)chunk.size);
    upload->size += (int64_t)chunk.size;
    reply->size = upload->size;
    return upload->size < request->size || finish_upload(blobs, part_path, path, request, error);
}

bool blobs_get(Blobs *blobs, int64_t team, const BlobGet *request, BlobChunk *reply, Arena *arena,
               GError **error)
{
    if (blobs->shared)
        return shared_blobs_get(blobs->shared, team, request, reply, arena, error);
    g_autofree char *folder = team_folder(blobs, team);
    g_autofree char *path = g_build_filename(folder, request->hash, NULL);
    g_auto(Descriptor) fd = open(path, O_RDONLY | O_CLOEXEC);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) != 0)
        return fail_errno(error, ERROR_NOT_FOUND, "cannot open the blob %s", request->hash);
    void *chunk = arena_alloc(arena, LIMIT_CHUNK_BYTES);
    ssize_t size = pread(fd, chunk, LIMIT_CHUNK_BYTES, MIN(request->offset, status.st_size));
    *reply = (BlobChunk){status.st_size, {chunk, (size_t)MAX(size, 0)}};
    return size >= 0 || fail_errno(error, ERROR_STORAGE, "cannot read %s", path);
}

static gboolean is_in_folder(void *part_path, G_GNUC_UNUSED void *upload, void *folder)
{
    g_autofree char *parent = g_path_get_dirname(part_path);
    return g_str_equal(parent, folder);
}

void blobs_sweep(Blobs *blobs)
{
    shared_blobs_sweep(blobs->shared);
}

void blobs_purge(Blobs *blobs, int64_t team)
{
    if (blobs->shared)
        shared_blobs_purge(blobs->shared, team);
    g_autofree char *folder = team_folder(blobs, team);
    g_hash_table_foreach_remove(blobs->uploads, is_in_folder, folder);
    tree_remove(folder, NULL);
}

IntList blobs_teams(Blobs *blobs, Arena *arena)
{
    if (blobs->shared)
        return shared_blobs_teams(blobs->shared, arena);
    IntList teams = {0};
    g_autoptr(GDir) entries = g_dir_open(blobs->folder, 0, NULL);
    gint64 team;
    for (const char *name; entries && (name = g_dir_read_name(entries));)
        if (g_ascii_string_to_signed(name, 10, 1, G_MAXINT64, &team, NULL))
            *LIST_PUSH(arena, &teams) = team;
    return teams;
}
