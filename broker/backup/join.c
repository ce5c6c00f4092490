#include "broker/backup/join.h"

#include "base/crash_mark.h"
#include "base/error.h"
#include "base/files.h"
#include "base/keypair.h"
#include "base/log.h"
#include "base/paths.h"
#include "broker/backup/stream.h"
#include "broker/database/home_database.h"
#include "broker/database/snapshots.h"
#include "broker/rules/apply.h"
#include "broker/store/snapshot.h"

typedef struct {
    const char *home, *url;
    const char *store_folder, *key_path, *url_path;
    const char *database_name;
    SharedStore shared;
    LogPosition position; /* of the home's store */
    bool is_unused;
} Joining;

/* This lives in the child that reads the home, so that process has a connection of its own. */
typedef struct {
    const Joining *joining;
    SnapshotWriter writer;
    StoredBlob blob;
} Upload;

static bool begin_upload(Upload *upload, const char *broker_key, GError **error)
{
    SnapshotWriter *writer = &upload->writer;
    bool created;
    writer->position = upload->joining->position;
    writer->database = database_new(upload->joining->url, DEADLINES_LONG, error);
    return writer->database && database_await(writer->database, error) &&
           database_begin_store(writer->database, &writer->position, broker_key, &created, error) &&
           (created || fail(error, ERROR_CONFLICT, "another broker has just uploaded its store"));
}

static bool upload_chunk(Upload *upload, const BackupItem *item, GError **error)
{
    StoredBlob *blob = &upload->blob;
    if (!blob->upload)
        *blob = (StoredBlob){.team = item->team, .upload = random_id()};
    blob->hash = item->text;
    bool done = item->data.size ? database_put_chunk(upload->writer.database, blob, item->data, error)
                                : database_put_blob(upload->writer.database, blob, error);
    blob->size += (int64_t)item->data.size;
    blob->upload = item->data.size ? blob->upload : 0;
    return done;
}

static bool upload_item(void *data, const BackupItem *item, GError **error)
{
    Upload *upload = data;
    switch (item->kind) {
    case BACKUP_BROKER_KEY:
        return begin_upload(upload, item->text, error);
    case BACKUP_ROW:
        return snapshot_writer_add(&upload->writer, (Row){item->key, item->data}, error);
    case BACKUP_BLOB:
        return upload_chunk(upload, item, error);
    case BACKUP_END:
        return snapshot_writer_commit(&upload->writer, error);
    default:
        return true;
    }
}

static bool save_position(const Joining *joining, GError **error)
{
    g_autoptr(Store) store = store_open(joining->store_folder, error);
    if (store)
        store_use_log(store, (Log){.position = &joining->position});
    return store && store_checkpoint(store, error) == COMMIT_DONE;
}

/* The store gets its id before the database does, so that a crash in between leaves them able to match. */
static bool upload_home(Joining *joining, GError **error)
{
    KeyPair keys = keypair_generate();
    joining->position = (LogPosition){.store_id = random_id(), .last = {1, random_id()}};
    BackupSink sink = {.take = upload_item, .data = &(Upload){.joining = joining}};
    if (!tree_remove(joining->url_path, error) || !save_position(joining, error) ||
        !(folder_has(joining->home, HOME_BROKER_KEY) || keypair_save(joining->key_path, &keys, error)) ||
        !home_read(joining->home, &sink, error))
        return false;
    log_line("uploaded the store to the database %s", joining->database_name);
    return true;
}

static bool inspect_database(Joining *joining, Arena *arena, GError **error)
{
    g_autoptr(Database) database = database_new(joining->url, DEADLINES_LONG, error);
    if (!database)
        return false;
    joining->database_name = arena_text(arena, database_name(database));
    return database_await(database, error) && database_read_store(database, &joining->shared, arena, error);
}

static bool inspect_home(Joining *joining, GError **error)
{
    joining->is_unused = true;
    if (!folder_has(joining->home, HOME_STORE))
        return true;
    g_autoptr(Store) store =
        snapshot_probe(joining->store_folder, error) ? store_open(joining->store_folder, error) : NULL;
    if (!store)
        return false;
    joining->position = store_load_position(store);
    store_begin(store);
    joining->is_unused = !joining->position.confirmed.seq && rules_store_is_unused(store);
    return store_commit(store, error) == COMMIT_DONE;
}

static bool refuse(const Joining *joining, GError **error)
{
    if (joining->shared.id)
        return fail(error, ERROR_FORBIDDEN,
                    "%s and the database %s hold different stores; join that database from an empty "
                    "SQUADBUS_HOME, or upload this store to an empty database",
                    joining->home, joining->database_name);
    return fail(error, ERROR_FORBIDDEN,
                "the database %s is empty, but %s holds a copy of a store that is in another database; to "
                "move that store, use `lead broker backup` and `lead broker restore` first",
                joining->database_name, joining->home);
}

/* Afterwards the home has a copy of the database's store, or no store, in which case the broker downloads
 * one. */
static bool match_stores(Joining *joining, Arena *arena, GError **error)
{
    if (!inspect_database(joining, arena, error) || !inspect_home(joining, error))
        return false;
    if (!joining->shared.id)
        return joining->position.confirmed.seq ? refuse(joining, error) : upload_home(joining, error);
    if (joining->shared.id == joining->position.store_id)
        return true;
    if (!joining->is_unused)
        return refuse(joining, error);
    KeyPair keys;
    if (!keypair_from_secret(joining->shared.broker_key, &keys))
        return fail(error, ERROR_STORAGE, "the broker's key in the database %s is damaged",
                    joining->database_name);
    return tree_remove(joining->store_folder, error) && keypair_save(joining->key_path, &keys, error);
}

static bool match_and_remember(Joining *joining, Arena *arena, GError **error)
{
    g_autoptr(GError) cause = NULL;
    /* If two homes find the database empty, the one that loses must join the other's store. */
    if (!match_stores(joining, arena, &cause) && error_code(cause) != ERROR_CONFLICT)
        return fail_with(error, &cause);
    return (!cause || match_stores(joining, arena, error)) &&
           file_save(joining->url_path, joining->url, error) &&
           folder_sync(arena_printf(arena, "%s/" HOME_KEYS, joining->home), error) &&
           tree_remove(arena_printf(arena, "%s/" HOME_BLOBS, joining->home), error);
}

bool home_join_database(const char *home, const char *url, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    g_autofree char *remembered = NULL;
    if (!home_prepare(home, error) || !home_database_url(home, &remembered, error))
        return false;
    if (g_strcmp0(remembered, url) == 0)
        return true;
    g_auto(Descriptor) lock = file_lock(arena_printf(arena, "%s/" HOME_BROKER_LOCK, home), error);
    if (lock < 0)
        return false;
    crash_mark_from_socket(home);
    Joining joining = {.home = home,
                       .url = url,
                       .store_folder = arena_printf(arena, "%s/" HOME_STORE, home),
                       .key_path = arena_printf(arena, "%s/" HOME_BROKER_KEY, home),
                       .url_path = arena_printf(arena, "%s/" HOME_DATABASE, home)};
    return match_and_remember(&joining, arena, error);
}
