#include "client/blob.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/error.h"
#include "base/files.h"
#include "client/call.h"

static bool measure(int fd, guchar *buffer, GChecksum *hash, int64_t *size)
{
    ssize_t count;
    for (*size = 0; (count = read(fd, buffer, LIMIT_CHUNK_BYTES)) > 0; *size += count)
        g_checksum_update(hash, buffer, count);
    return count == 0;
}

char *blob_upload(Client *client, const char *path, GError **error)
{
    g_auto(Descriptor) fd = open(path, O_RDONLY | O_CLOEXEC);
    g_autofree guchar *buffer = g_malloc(LIMIT_CHUNK_BYTES);
    g_autoptr(GChecksum) hash = g_checksum_new(G_CHECKSUM_SHA256);
    BlobPut chunk = {0};
    ssize_t count = fd >= 0 && measure(fd, buffer, hash, &chunk.size) ? 0 : -1;
    chunk.hash = g_checksum_get_string(hash);
    while (count >= 0 && chunk.offset < chunk.size) {
        count = pread(fd, buffer, LIMIT_CHUNK_BYTES, chunk.offset);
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

bool blob_download(Client *client, const char *hash, int fd, GError **error)
{
    g_autoptr(GChecksum) received = g_checksum_new(G_CHECKSUM_SHA256);
    BlobGet wanted = {.hash = hash};
    for (bool more = true; more;) {
        g_autoptr(Arena) arena = arena_new();
        BlobChunk chunk;
        if (!call_blob_get(client, &wanted, &chunk, arena, error))
            return false;
        if (!write_all(fd, chunk.data.data, chunk.data.size))
            return fail_errno(error, ERROR_FAILED, "cannot write the output");
        g_checksum_update(received, chunk.data.data, (gssize)chunk.data.size);
        wanted.offset += (int64_t)chunk.data.size;
        more = chunk.data.size && wanted.offset < chunk.size;
    }
    return g_str_equal(g_checksum_get_string(received), hash) ||
           fail(error, ERROR_STORAGE, "the broker's copy of blob %s is damaged", hash);
}
