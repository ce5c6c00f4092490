#include "broker/backup/stream.h"

#include <string.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/files.h"
#include "base/keypair.h"
#include "base/paths.h"
#include "broker/database/home_database.h"
#include "broker/rules/core/tables.h"
#include "broker/store/isolate.h"
#include "broker/store/key.h"
#include "broker/store/snapshot.h"
#include "schemas/protocol.h"
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#define PURGED_MESSAGE "a team was purged while the store was being read; try again"

typedef struct {
    const char *home;
    BackupSink sink;
} HomeReader;

static bool is_in_table(Bytes key, Table table)
{
    Key prefix = KEY(NO_TEAM, table);
    return key.data && key.size >= prefix.size && memcmp(key.data, prefix.bytes, prefix.size) == 0;
}

bool backup_sink_put(BackupSink *sink, const BackupItem *item, GError **error)
{
    StoreReport *totals = &sink->totals;
    if (item->kind == BACKUP_HEAD)
        *totals = (StoreReport){.format_version = item->format, .taken_at = item->taken_at};
    totals->rows += item->kind == BACKUP_ROW;
    totals->teams += is_in_table(item->key, TABLE_TEAMS);
    totals->live_teams += is_in_table(item->key, TABLE_LIVE);
    totals->blobs += item->kind == BACKUP_BLOB && !item->data.size;
    totals->bytes += (int64_t)(item->key.size + item->data.size);
    return !sink->take || sink->take(sink->data, item, error);
}

bool home_check_has_store(const char *home, GError **error)
{
    g_autofree char *store = g_build_filename(home, HOME_STORE, NULL);
    if (access(store, F_OK) == 0)
        return true;
    if (errno != ENOENT)
        return fail_errno(error, ERROR_STORAGE, "cannot open %s", store);
    return fail(error, ERROR_NOT_FOUND, "%s has no store; is SQUADBUS_HOME the broker's home?", home);
}

static bool read_broker_key(HomeReader *reader, GError **error)
{
    g_autofree char *path = g_build_filename(reader->home, HOME_BROKER_KEY, NULL);
    KeyPair keys;
    /* A home need not have a key. The next broker then generates one. */
    return access(path, F_OK) != 0 ||
           (keypair_load(path, &keys, error) &&
            backup_sink_put(&reader->sink, &(BackupItem){BACKUP_BROKER_KEY, .text = keys.secret}, error));
}

/* The first row holds the store's format, which is an earlier one until a broker has upgraded the store. */
static bool put_head(HomeReader *reader, Row first, GError **error)
{
    BackupItem head = {BACKUP_HEAD, .format = row_number(first.value), .taken_at = clock_wall()};
    return backup_sink_put(&reader->sink, &head, error) && read_broker_key(reader, error);
}

static bool put_row(void *data, Row row, GError **error)
{
    HomeReader *reader = data;
    return (reader->sink.totals.rows || put_head(reader, row, error)) &&
           backup_sink_put(&reader->sink, &(BackupItem){BACKUP_ROW, .key = row.key, .data = row.value},
                           error);
}

/* A folder that does not exist counts as empty. */
static bool list_folder(const char *path, TextList *names, Arena *arena, GError **error)
{
    g_autoptr(GError) cause = NULL;
    g_autoptr(GDir) entries = g_dir_open(path, 0, &cause);
    for (const char *name; entries && (name = g_dir_read_name(entries));)
        *LIST_PUSH(arena, names) = arena_text(arena, name);
    return entries || cause->code == G_FILE_ERROR_NOENT || fail(error, ERROR_STORAGE, "%s", cause->message);
}

static bool read_blob(BackupSink *sink, const char *folder, int64_t team, const char *name, GError **error)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    g_auto(Descriptor) fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0 && errno == ENOENT)
        return fail(error, ERROR_CONFLICT, PURGED_MESSAGE);
    g_autoptr(GChecksum) hash = g_checksum_new(G_CHECKSUM_SHA256);
    g_autofree guchar *chunk = g_malloc(LIMIT_CHUNK_BYTES);
    for (ssize_t size = 1; size > 0;) {
        size = fd >= 0 ? read(fd, chunk, LIMIT_CHUNK_BYTES) : -1;
        if (size < 0)
            return fail_errno(error, ERROR_STORAGE, "cannot read %s", path);
        g_checksum_update(hash, chunk, size);
        BackupItem item = {BACKUP_BLOB, .team = team, .text = name, .data = {chunk, (size_t)size}};
        if (!backup_sink_put(sink, &item, error))
            return false;
    }
    return g_str_equal(g_checksum_get_string(hash), name) ||
           fail(error, ERROR_STORAGE,
                "the blob %s is damaged: it does not have the hash that names it; remove it to go on without "
                "it, or `lead broker restore FILE` brings back a backup",
                path);
}

static bool read_team_blobs(BackupSink *sink, const char *blobs, const char *entry, GError **error)
{
    gint64 team;
    if (!g_ascii_string_to_signed(entry, 10, 1, G_MAXINT64, &team, NULL))
        return true;
    g_autoptr(Arena) arena = arena_new();
    const char *folder = arena_printf(arena, "%s/%s", blobs, entry);
    TextList names = {0};
    if (!list_folder(folder, &names, arena, error))
        return false;
    /* A file with any other name is an unfinished upload. */
    LIST_EACH (name, names)
        if (blob_name_is_valid(*name) && !read_blob(sink, folder, team, *name, error))
            return false;
    return true;
}

/*
 * A LogTail. A copy that has entries which the log lacks is read as it is, because that is how the commits
 * that a database has lost are saved.
 */
static bool read_log_tail(void *database, const LogPosition *checkpoint, GByteArray *changes, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    SharedStore shared;
    DatabaseView view;
    if (!database_begin_reading(database, error) || !database_read_store(database, &shared, arena, error))
        return false;
    if (!shared.id || shared.id != checkpoint->store_id)
        return fail(error, ERROR_UNREACHABLE, "the database %s does not hold this home's store",
                    database_name(database));
    if (!database_read_view(database, &view, arena, error))
        return false;
    if (checkpoint->last.seq < view.first_seq)
        return fail(
            error, ERROR_CONFLICT,
            "this home's copy is older than the database's log; `lead broker start` brings it up to date");
    LogPosition position = *checkpoint;
    for (LogEntryList entries = {.len = 1}; entries.len;) {
        if (!database_read_log(database, &position, &(bool){false}, &entries, arena, error))
            return false;
        LIST_EACH (entry, entries) {
            g_byte_array_append(changes, entry->changes.data, (guint)entry->changes.size);
            position_advance(&position, entry);
        }
    }
    return true;
}

static bool read_shared_blob(BackupSink *sink, Database *database, const StoredBlob *blob, GError **error)
{
    g_autoptr(GChecksum) hash = g_checksum_new(G_CHECKSUM_SHA256);
    BlobGet request = {.hash = blob->hash};
    for (BlobChunk chunk = {.data.size = 1}; chunk.data.size; request.offset += (int64_t)chunk.data.size) {
        g_autoptr(Arena) arena = arena_new();
        if (!database_get_chunk(database, blob->team, &request, &chunk, arena, error) ||
            !backup_sink_put(
                sink, &(BackupItem){BACKUP_BLOB, .team = blob->team, .text = blob->hash, .data = chunk.data},
                error))
            return false;
        g_checksum_update(hash, chunk.data.data, (gssize)chunk.data.size);
    }
    return g_str_equal(g_checksum_get_string(hash), blob->hash) ||
           fail(error, ERROR_STORAGE,
                "the blob %s in the database is damaged: it does not have the hash that names it",
                blob->hash);
}

/* The log's tail and the blobs are read in one transaction, so they fit each other. */
static bool read_shared(HomeReader *reader, Database *database, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    StoredBlobList blobs = {0};
    g_autoptr(GError) cause = NULL;
    if (!database_await(database, &cause))
        return fail(error, ERROR_UNREACHABLE,
                    "%s. If it is gone for good, stop the brokers and remove %s/" HOME_DATABASE
                    ": the home then keeps its copy of the store, without the blobs",
                    cause->message, reader->home);
    if (!snapshot_read(arena_printf(arena, "%s/" HOME_STORE, reader->home),
                       &(LogTail){read_log_tail, database}, put_row, reader, error) ||
        !database_list_blobs(database, &blobs, arena, error))
        return false;
    LIST_EACH (blob, blobs)
        if (!read_shared_blob(&reader->sink, database, blob, error))
            return false;
    return true;
}

/*
 * A blob is stored before any row refers to it, so listing the blobs after the rows finds all that are
 * needed, unless a team is purged meanwhile.
 */
static bool read_local(HomeReader *reader, GError **error)
{
    BackupSink *sink = &reader->sink;
    g_autoptr(Arena) arena = arena_new();
    const char *blobs = arena_printf(arena, "%s/" HOME_BLOBS, reader->home);
    TextList teams_before = {0}, teams_after = {0};
    if (!list_folder(blobs, &teams_before, arena, error) ||
        !snapshot_read(arena_printf(arena, "%s/" HOME_STORE, reader->home), NULL, put_row, reader, error) ||
        !list_folder(blobs, &teams_after, arena, error))
        return false;
    LIST_EACH (entry, teams_after)
        if (!read_team_blobs(sink, blobs, *entry, error))
            return false;
    LIST_EACH (entry, teams_before)
        if (access(arena_printf(arena, "%s/%s", blobs, *entry), F_OK) != 0)
            return fail(error, ERROR_CONFLICT, PURGED_MESSAGE);
    return true;
}

static bool read_all(void *state, GError **error)
{
    HomeReader *reader = state;
    g_autoptr(Database) database = NULL;
    return home_database(reader->home, DEADLINES_LONG, &database, error) &&
           (database ? read_shared(reader, database, error) : read_local(reader, error)) &&
           backup_sink_put(&reader->sink, &(BackupItem){.kind = BACKUP_END}, error);
}

/* Returns 0 while a restore is replacing the store. */
static ino_t store_inode(const char *store)
{
    g_autofree char *marker = g_strconcat(store, STORE_RESTORING_SUFFIX, NULL);
    struct stat status;
    return stat(store, &status) == 0 && access(marker, F_OK) != 0 ? status.st_ino : 0;
}

bool home_read(const char *home, BackupSink *sink, GError **error)
{
    g_autofree char *store = g_build_filename(home, HOME_STORE, NULL);
    HomeReader reader = {home, *sink};
    ino_t inode_before = store_inode(store);
    bool done = run_isolated(store, read_all, &reader, sizeof reader, error);
    sink->totals = reader.sink.totals;
    if (done && store_inode(store) != inode_before)
        return fail(error, ERROR_CONFLICT, "a restore replaced the store while it was being read; try again");
    return done;
}
