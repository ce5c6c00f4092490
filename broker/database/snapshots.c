#include "broker/database/snapshots.h"

#include <errno.h>
#include <stdio.h>

#include "base/error.h"
#include "base/files.h"
#include "broker/store/snapshot.h"

enum {
    PART_BYTES = 1 << 20,
};

void snapshot_writer_clear(SnapshotWriter *writer)
{
    g_clear_pointer(&writer->pending, g_byte_array_unref);
}

static bool send_part(SnapshotWriter *writer, GError **error)
{
    g_autoptr(GByteArray) part = g_steal_pointer(&writer->pending);
    return database_put_part(writer->database, writer->position.last.seq, writer->parts++,
                             part ? (Bytes){part->data, part->len} : (Bytes){0}, error);
}

bool snapshot_writer_add(void *data, Row row, GError **error)
{
    SnapshotWriter *writer = data;
    if (!writer->pending)
        writer->pending = g_byte_array_new();
    changes_add(writer->pending, row);
    return writer->pending->len < PART_BYTES || send_part(writer, error);
}

bool snapshot_writer_commit(SnapshotWriter *writer, GError **error)
{
    return (!writer->pending || send_part(writer, error)) && send_part(writer, error) &&
           database_commit_snapshot(writer->database, &writer->position, error);
}

/* This is a LogTail that adds no changes. It learns the position of the very rows that will be read. */
static bool begin_upload(void *data, const LogPosition *position, G_GNUC_UNUSED GByteArray *changes,
                         GError **error)
{
    SnapshotWriter *writer = data;
    bool is_wanted;
    writer->position = *position;
    return database_begin_snapshot(writer->database, position, &is_wanted, error) &&
           (is_wanted || fail(error, ERROR_CONFLICT, "the database's snapshot is as new as this copy"));
}

bool snapshot_upload(Database *database, const char *folder, GError **error)
{
    g_auto(SnapshotWriter) writer = {.database = database};
    return snapshot_read(folder, &(LogTail){begin_upload, &writer}, snapshot_writer_add, &writer, error) &&
           snapshot_writer_commit(&writer, error);
}

static bool load_parts(Database *database, int64_t seq, Loader *loader, GError **error)
{
    for (int64_t part = 0;; part++) {
        g_autoptr(Arena) arena = arena_new();
        Bytes rows;
        if (!database_get_part(database, seq, part, &rows, arena, error))
            return false;
        if (!rows.size)
            return loader_finish(loader, error);
        for (Row row; rows.size;) {
            if (!changes_take(&rows, &row) || !row_is_valid(row))
                return fail(error, ERROR_STORAGE, "the snapshot in the database %s is damaged",
                            database_name(database));
            if (!loader_add(loader, row, error))
                return false;
        }
    }
}

static bool load_snapshot(Database *database, const char *folder, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    SharedStore shared;
    Loader *loader = database_read_store(database, &shared, arena, error) ? loader_new(folder, error) : NULL;
    bool done = loader && load_parts(database, shared.snapshot_seq, loader, error);
    g_clear_pointer(&loader, loader_free);
    return done;
}

/* A crash between the two renames leaves no store, so the next start downloads one again. */
bool snapshot_download(Database *database, const char *folder, GError **error)
{
    g_autofree char *fresh = g_strconcat(folder, ".new", NULL), *old = g_strconcat(folder, ".old", NULL);
    g_autofree char *home = g_path_get_dirname(folder);
    if (!tree_remove(fresh, error) || !tree_remove(old, error) || !load_snapshot(database, fresh, error)) {
        tree_remove(fresh, NULL);
        return false;
    }
    if ((rename(folder, old) != 0 && errno != ENOENT) || rename(fresh, folder) != 0)
        return fail_errno(error, ERROR_STORAGE, "cannot replace %s", folder);
    return folder_sync(home, error) && tree_remove(old, error);
}
