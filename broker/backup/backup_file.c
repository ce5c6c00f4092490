#include "broker/backup/backup_file.h"

#include <errno.h>
#include <inttypes.h>

#include "base/error.h"
#include "base/keypair.h"
#include "broker/store/snapshot.h"
#include "schemas/codec/msgpack.h"
#include "schemas/protocol.h"

#define FIRST_LINE "squadbus backup\n"
/* This is the fastest compression, because the store cannot reuse its free pages while it is being read. */
#define WRITE_MODE "wb1"

G_DEFINE_AUTO_CLEANUP_FREE_FUNC(gzFile, gzclose, NULL)

typedef struct {
    const char *path;
    gzFile stream;
    GByteArray *buffer;
    GChecksum *blob_hash;
    BackupItemKind last_kind;
} Reader;

bool backup_file_write(void *data, const BackupItem *item, GError **error)
{
    BackupWriter *writer = data;
    bool done = item->kind != BACKUP_HEAD || ((writer->stream = gzdopen(writer->fd, WRITE_MODE)) &&
                                              gzputs(writer->stream, FIRST_LINE) > 0);
    g_autoptr(GByteArray) bytes = g_byte_array_new();
    msgpack_encode(&BACKUP_ITEM_TYPE, item, bytes);
    uint32_t size = GUINT32_TO_BE(bytes->len);
    done = done && gzwrite(writer->stream, &size, sizeof size) &&
           gzwrite(writer->stream, bytes->data, bytes->len) &&
           (item->kind != BACKUP_END || gzclose(writer->stream) == Z_OK);
    return done || fail_errno(error, ERROR_STORAGE, "cannot write %s", writer->name);
}

static bool read_first_line(gzFile stream)
{
    const char *expected = FIRST_LINE;
    while (*expected && gzgetc(stream) == *expected)
        expected++;
    return !*expected;
}

bool file_is_backup(const char *path)
{
    g_auto(gzFile) stream = gzopen(path, "rbe");
    return stream && read_first_line(stream);
}

static bool fail_to_read(const Reader *reader, const char *problem, GError **error)
{
    int cause;
    const char *message = gzerror(reader->stream, &cause);
    if (cause == Z_ERRNO)
        return fail(error, ERROR_INVALID, "cannot read %s", message);
    return fail(error, ERROR_INVALID, "%s %s", reader->path, problem);
}

static bool fail_as_damaged(const Reader *reader, GError **error)
{
    return fail_to_read(reader, "is damaged or cut short; use another backup", error);
}

static bool read_item(Reader *reader, BackupItem *item, Arena *arena)
{
    uint32_t size;
    if (gzread(reader->stream, &size, sizeof size) != sizeof size ||
        (size = GUINT32_FROM_BE(size)) > LIMIT_FRAME_BYTES + LIMIT_TEXT_BYTES)
        return false;
    g_byte_array_set_size(reader->buffer, size);
    return gzread(reader->stream, reader->buffer->data, size) == (int)size &&
           msgpack_decode(&BACKUP_ITEM_TYPE, (Bytes){reader->buffer->data, size}, item, arena, NULL);
}

static bool chunk_is_valid(Reader *reader, const BackupItem *item)
{
    if (item->team < 1 || !blob_name_is_valid(item->text))
        return false;
    /* An empty chunk ends a blob, whose name must then match its hash. */
    if (item->data.size) {
        g_checksum_update(reader->blob_hash, item->data.data, (gssize)item->data.size);
        return true;
    }
    bool valid = g_str_equal(g_checksum_get_string(reader->blob_hash), item->text);
    g_checksum_reset(reader->blob_hash);
    return valid;
}

/* Reading past the last item makes zlib verify the checksum of the whole file. */
static bool is_at_valid_end(const Reader *reader)
{
    int cause = Z_DATA_ERROR;
    if (gzgetc(reader->stream) == -1)
        gzerror(reader->stream, &cause);
    return cause == Z_OK;
}

static bool item_is_valid(Reader *reader, const BackupItem *item)
{
    /* Items must come in the order of their kinds, with exactly one head at the start. */
    if (item->kind < reader->last_kind || (item->kind == BACKUP_HEAD) != (reader->last_kind == BACKUP_UNSET))
        return false;
    switch (item->kind) {
    case BACKUP_HEAD:
        return item->format > 0;
    case BACKUP_BROKER_KEY:
        return key_is_valid(item->text);
    case BACKUP_ROW:
        return row_is_valid((Row){item->key, item->data});
    case BACKUP_BLOB:
        return chunk_is_valid(reader, item);
    default:
        return item->kind == BACKUP_END && is_at_valid_end(reader);
    }
}

static bool forward_next_item(Reader *reader, BackupSink *sink, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    BackupItem item;
    if (!read_item(reader, &item, arena) || !item_is_valid(reader, &item))
        return fail_as_damaged(reader, error);
    if (item.format > STORE_FORMAT)
        return fail(error, ERROR_INVALID,
                    "%s has format %" PRId64 ", which is newer than this squadbus's %d; upgrade squadbus",
                    reader->path, item.format, STORE_FORMAT);
    reader->last_kind = item.kind;
    return backup_sink_put(sink, &item, error);
}

bool backup_file_read(const char *path, BackupSink *sink, GError **error)
{
    g_auto(gzFile) stream = gzopen(path, "rbe");
    if (!stream)
        return fail_errno(error, errno == ENOENT ? ERROR_NOT_FOUND : ERROR_INVALID, "cannot read %s", path);
    g_autoptr(GByteArray) buffer = g_byte_array_new();
    g_autoptr(GChecksum) blob_hash = g_checksum_new(G_CHECKSUM_SHA256);
    Reader reader = {path, stream, buffer, blob_hash, BACKUP_UNSET};
    if (!read_first_line(stream))
        return fail_to_read(&reader, "is not a file that `lead broker backup` made", error);
    while (reader.last_kind != BACKUP_END)
        if (!forward_next_item(&reader, sink, error))
            return false;
    return true;
}
