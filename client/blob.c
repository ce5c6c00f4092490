#include "client/blob.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/files.h"
#include "client/call.h"

#define PART_BYTES LIMIT_OUTPUT_BYTES

/* Hashes and counts up to `max_bytes` bytes of the file, beginning at `start`. */
static bool hash_range(int fd, int64_t start, int64_t max_bytes, GChecksum *hash, int64_t *size)
{
    g_autofree guchar *buffer = g_malloc(LIMIT_CHUNK_BYTES);
    ssize_t count;
    for (*size = 0;
         (count = pread(fd, buffer, (size_t)MIN(LIMIT_CHUNK_BYTES, max_bytes - *size), start + *size)) > 0;
         *size += count)
        g_checksum_update(hash, buffer, count);
    return count == 0;
}

static char *upload_part(Client *client, const char *path, int64_t start, int64_t max_bytes, GError **error)
{
    g_auto(Descriptor) fd = open(path, O_RDONLY | O_CLOEXEC);
    g_autofree guchar *buffer = g_malloc(LIMIT_CHUNK_BYTES);
    g_autoptr(GChecksum) hash = g_checksum_new(G_CHECKSUM_SHA256);
    BlobPut chunk = {0};
    ssize_t count = fd >= 0 && hash_range(fd, start, max_bytes, hash, &chunk.size) ? 0 : -1;
    chunk.hash = g_checksum_get_string(hash);
    while (count >= 0 && chunk.offset < chunk.size) {
        count = pread(fd, buffer, (size_t)MIN(LIMIT_CHUNK_BYTES, chunk.size - chunk.offset),
                      start + chunk.offset);
        if (count <= 0)
            break;
        g_autoptr(Arena) arena = arena_new();
        BlobChunk stored;
        chunk.data = (Bytes){buffer, (size_t)count};
        if (!call_blob_put(client, &chunk, &stored, arena, error))
            return NULL;
        chunk.offset = stored.size;
    }
    if (count > 0)
        return g_strdup(chunk.hash);
    error_set_errno(error, ERROR_FAILED, "cannot read %s", path);
    return NULL;
}

char *blob_upload(Client *client, const char *path, GError **error)
{
    return upload_part(client, path, 0, G_MAXINT64, error);
}

bool blob_upload_parts(Client *client, const char *path, TextList *blobs, Arena *arena, GError **error)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return fail_errno(error, ERROR_FAILED, "cannot read %s", path);
    for (int64_t start = 0; start < status.st_size; start += PART_BYTES)
        if (!(*LIST_PUSH(arena, blobs) =
                  arena_take(arena, upload_part(client, path, start, PART_BYTES, error))))
            return false;
    return true;
}

/* `received` is the hash of the first `offset` bytes. */
static bool download_rest(Client *client, const char *hash, int64_t offset, GChecksum *received, int fd,
                          GError **error)
{
    BlobGet request = {hash, offset};
    for (bool has_more = true; has_more;) {
        g_autoptr(Arena) arena = arena_new();
        BlobChunk chunk;
        if (!call_blob_get(client, &request, &chunk, arena, error))
            return false;
        if (!write_all(fd, chunk.data.data, chunk.data.size))
            return fail_errno(error, ERROR_FAILED, "cannot write the download");
        g_checksum_update(received, chunk.data.data, (gssize)chunk.data.size);
        request.offset += (int64_t)chunk.data.size;
        has_more = chunk.data.size && request.offset < chunk.size;
    }
    return g_str_equal(g_checksum_get_string(received), hash) ||
           fail(error, ERROR_STORAGE, "the broker's copy of blob %s is damaged", hash);
}

bool blob_download(Client *client, const char *hash, int fd, GError **error)
{
    g_autoptr(GChecksum) received = g_checksum_new(G_CHECKSUM_SHA256);
    return download_rest(client, hash, 0, received, fd, error);
}

bool blob_download_parts(Client *client, TextList blobs, const char *path, GError **error)
{
    g_auto(Descriptor) fd = open(path, O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    for (size_t i = 0; i < blobs.len; i++) {
        g_autoptr(GChecksum) received = g_checksum_new(G_CHECKSUM_SHA256);
        g_autoptr(GError) cause = NULL;
        int64_t existing_bytes;
        if (fd < 0 || !hash_range(fd, (int64_t)i * PART_BYTES, PART_BYTES, received, &existing_bytes))
            return fail_errno(error, ERROR_FAILED, "cannot write %s", path);
        if (download_rest(client, blobs.items[i], existing_bytes, received, fd, &cause))
            continue;
        if (error_code(cause) == ERROR_STORAGE)
            unlink(path);
        g_propagate_error(error, g_steal_pointer(&cause));
        return false;
    }
    return true;
}
