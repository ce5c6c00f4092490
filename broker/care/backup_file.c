#include "broker/care/backup_file.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "base/error.h"
#include "base/keypair.h"
#include "broker/store/snapshot.h"
#include "schemas/codec/msgpack.h"
#include "schemas/protocol.h"

#define FIRST_LINE "squadbus backup\n"
/* The fastest, because the store cannot reuse its free pages while it is being read. */
#define WRITE_MODE "wb1"

G_DEFINE_AUTO_CLEANUP_FREE_FUNC(gzFile, gzclose, NULL)

typedef struct {
    const char *path;
    gzFile stream;
    GByteArray *buffer;
    GChecksum *blob_hash;
    PieceKind last;
} Reader;

bool backup_file_write(void *data, const BackupPiece *piece, GError **error)
{
    BackupWriter *writer = data;
    bool done = piece->kind != PIECE_HEAD || ((writer->stream = gzdopen(writer->fd, WRITE_MODE)) &&
                                              gzputs(writer->stream, FIRST_LINE) > 0);
    g_autoptr(GByteArray) bytes = g_byte_array_new();
    msgpack_encode(&BACKUP_PIECE_TYPE, piece, bytes);
    uint32_t size = GUINT32_TO_BE(bytes->len);
    done = done && gzwrite(writer->stream, &size, sizeof size) &&
           gzwrite(writer->stream, bytes->data, bytes->len) &&
           (piece->kind != PIECE_END || gzclose(writer->stream) == Z_OK);
    return done || fail_errno(error, ERROR_STORAGE, "cannot write %s", writer->name);
}

static bool read_first_line(gzFile stream)
{
    const char *expected = FIRST_LINE;
    while (*expected && gzgetc(stream) == *expected)
        expected++;
    return !*expected;
}

bool backup_file_is_one(const char *path)
{
    g_auto(gzFile) stream = gzopen(path, "rbe");
    return stream && read_first_line(stream);
}

static bool fail_to_read(const Reader *reader, const char *otherwise, GError **error)
{
    int cause;
    const char *message = gzerror(reader->stream, &cause);
    if (cause == Z_ERRNO)
        return fail(error, ERROR_INVALID, "cannot read %s", message);
    return fail(error, ERROR_INVALID, "%s %s", reader->path, otherwise);
}

static bool fail_unsound(const Reader *reader, GError **error)
{
    return fail_to_read(reader, "is damaged or cut short; use another backup", error);
}

static bool read_piece(Reader *reader, BackupPiece *piece, Arena *arena)
{
    uint32_t size;
    if (gzread(reader->stream, &size, sizeof size) != sizeof size ||
        (size = GUINT32_FROM_BE(size)) > LIMIT_FRAME_BYTES + LIMIT_TEXT_BYTES)
        return false;
    g_byte_array_set_size(reader->buffer, size);
    return gzread(reader->stream, reader->buffer->data, size) == (int)size &&
           msgpack_decode(&BACKUP_PIECE_TYPE, (Bytes){reader->buffer->data, size}, piece, arena, NULL);
}

static bool chunk_is_sound(Reader *reader, const BackupPiece *piece)
{
    if (piece->team < 1 || !blob_name_is_valid(piece->text))
        return false;
    if (piece->data.size) {
        g_checksum_update(reader->blob_hash, piece->data.data, (gssize)piece->data.size);
        return true;
    }
    bool sound = g_str_equal(g_checksum_get_string(reader->blob_hash), piece->text);
    g_checksum_reset(reader->blob_hash);
    return sound;
}

/* Reading past the last piece makes zlib verify the checksum of the whole. */
static bool ends_here(const Reader *reader)
{
    int cause = Z_DATA_ERROR;
    if (gzgetc(reader->stream) == -1)
        gzerror(reader->stream, &cause);
    return cause == Z_OK;
}

static bool piece_is_sound(Reader *reader, const BackupPiece *piece)
{
    if (piece->kind < reader->last || (piece->kind == PIECE_HEAD) != (reader->last == PIECE_UNSET))
        return false;
    switch (piece->kind) {
    case PIECE_HEAD:
        return piece->format > 0;
    case PIECE_BROKER_KEY:
        return key_is_valid(piece->text);
    case PIECE_ROW:
        return row_is_sound((Row){piece->key, piece->data});
    case PIECE_BLOB:
        return chunk_is_sound(reader, piece);
    default:
        return piece->kind == PIECE_END && ends_here(reader);
    }
}

static bool pass_piece(Reader *reader, Sink *sink, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    BackupPiece piece;
    if (!read_piece(reader, &piece, arena) || !piece_is_sound(reader, &piece))
        return fail_unsound(reader, error);
    if (piece.format > STORE_FORMAT)
        return fail(error, ERROR_INVALID,
                    "%s has format %" PRId64 ", which is newer than this squadbus's %d; upgrade squadbus",
                    reader->path, piece.format, STORE_FORMAT);
    reader->last = piece.kind;
    return sink_put(sink, &piece, error);
}

bool backup_file_read(const char *path, Sink *sink, GError **error)
{
    g_auto(gzFile) stream = gzopen(path, "rbe");
    if (!stream)
        return fail_errno(error, errno == ENOENT ? ERROR_NOT_FOUND : ERROR_INVALID, "cannot read %s", path);
    g_autoptr(GByteArray) buffer = g_byte_array_new();
    g_autoptr(GChecksum) blob_hash = g_checksum_new(G_CHECKSUM_SHA256);
    Reader reader = {path, stream, buffer, blob_hash, PIECE_UNSET};
    if (!read_first_line(stream))
        return fail_to_read(&reader, "is not a file that `lead broker backup` made", error);
    while (reader.last != PIECE_END)
        if (!pass_piece(&reader, sink, error))
            return false;
    return true;
}
