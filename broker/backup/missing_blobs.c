#include "broker/backup/missing_blobs.h"

#include <inttypes.h>

#include "base/error.h"
#include "broker/rules/core/tables.h"
#include "broker/store/key.h"
#include "schemas/codec/msgpack.h"
#include "schemas/protocol.h"

struct MissingBlobs {
    GHashTable *team_names; /* by the team's id */
    GHashTable *needed;     /* from "TEAM/HASH" to the team's name, until that blob comes */
};

MissingBlobs *missing_blobs_new(void)
{
    MissingBlobs *missing = g_new(MissingBlobs, 1);
    *missing = (MissingBlobs){g_hash_table_new_full(NULL, NULL, NULL, g_free),
                              g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)};
    return missing;
}

void missing_blobs_free(MissingBlobs *missing)
{
    g_hash_table_destroy(missing->needed);
    g_hash_table_destroy(missing->team_names);
    g_free(missing);
}

static char *blob_path(int64_t team, const char *hash)
{
    return g_strdup_printf("%" PRId64 "/%s", team, hash);
}

/* The teams' own records come before any task or parcel, so the names are known. */
static void add_needed(MissingBlobs *missing, int64_t team, TextList hashes)
{
    char *name = g_hash_table_lookup(missing->team_names, GSIZE_TO_POINTER(team));
    LIST_EACH (hash, hashes)
        if (name && *hash)
            g_hash_table_insert(missing->needed, blob_path(team, *hash), name);
}

static bool decode(const RecordType *type, const BackupItem *row, void *record, Arena *arena)
{
    Bytes without_checksum = {row->data.data, msgpack_measure(row->data, G_MAXUINT64)};
    return msgpack_decode(type, without_checksum, record, arena, NULL);
}

static void take_row(MissingBlobs *missing, const BackupItem *row)
{
    uint64_t big_endian;
    if (row->key.size <= KEY_NUMBERS_OFFSET)
        return;
    memcpy(&big_endian, row->key.data, sizeof big_endian);
    int64_t team = (int64_t)GUINT64_FROM_BE(big_endian);
    Table table = ((const uint8_t *)row->key.data)[KEY_TABLE_OFFSET];
    g_autoptr(Arena) arena = arena_new();
    Team record;
    Task task;
    Parcel parcel;
    if (table == TABLE_TEAMS && decode(&TEAM_TYPE, row, &record, arena))
        g_hash_table_insert(missing->team_names, GSIZE_TO_POINTER(record.id), g_strdup(record.spec.name));
    if (table == TABLE_TASKS && decode(&TASK_TYPE, row, &task, arena))
        add_needed(missing, team,
                   (TextList){(const char *[]){task.end.output, task.end.errors_output}, 2, 2});
    if (table == TABLE_PARCELS && decode(&PARCEL_TYPE, row, &parcel, arena)) {
        add_needed(missing, team, parcel.blobs);
        add_needed(missing, team, parcel.shortcut);
        add_needed(missing, team, parcel.extras);
        add_needed(missing, team, parcel.extras_shortcut);
    }
}

static bool check_none_missing(const MissingBlobs *missing, GError **error)
{
    GHashTableIter each;
    void *path, *team;
    g_hash_table_iter_init(&each, missing->needed);
    return !g_hash_table_iter_next(&each, &path, &team) ||
           fail(error, ERROR_STORAGE,
                "the blob %s is missing (%u in all), so team %s has lost commits or a task's output; restore "
                "a "
                "backup that has it, or `lead team purge %s` gives that team up",
                (char *)path, g_hash_table_size(missing->needed), (char *)team, (char *)team);
}

bool missing_blobs_take(void *data, const BackupItem *item, GError **error)
{
    MissingBlobs *missing = data;
    if (item->kind == BACKUP_ROW)
        take_row(missing, item);
    if (item->kind == BACKUP_BLOB) {
        g_autofree char *path = blob_path(item->team, item->text);
        g_hash_table_remove(missing->needed, path);
    }
    return item->kind != BACKUP_END || check_none_missing(missing, error);
}
