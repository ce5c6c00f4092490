#include "broker/store/log.h"

#include <inttypes.h>

#include "base/error.h"
#include "broker/store/btree.h"
#include "broker/store/snapshot.h"

#define POSITION_KEY KEY(0, 0, 1)

/* A position is stored as its numbers, each of them big-endian. */
typedef union {
    LogPosition position;
    int64_t numbers[sizeof(LogPosition) / sizeof(int64_t)];
} StoredPosition;

static StoredPosition swap_bytes(StoredPosition stored)
{
    for (size_t i = 0; i < G_N_ELEMENTS(stored.numbers); i++)
        stored.numbers[i] = GINT64_TO_BE(stored.numbers[i]);
    return stored;
}

LogPosition position_read(MDB_txn *txn, MDB_dbi rows)
{
    Key key = POSITION_KEY;
    MDB_val mdb_key = {key.size, key.bytes}, value;
    StoredPosition stored = {0};
    if (mdb_get(txn, rows, &mdb_key, &value) == 0 && row_strip_checksum(&mdb_key, &value) &&
        value.mv_size == sizeof stored)
        memcpy(&stored, value.mv_data, sizeof stored);
    return swap_bytes(stored).position;
}

void position_write(Store *store)
{
    Key key = POSITION_KEY;
    StoredPosition stored = swap_bytes((StoredPosition){*store->log.position});
    g_byte_array_append(store->buffer, (const guint8 *)&stored, sizeof stored);
    btree_put_buffer(store, (Bytes){key.bytes, key.size});
}

LogPosition store_load_position(Store *store)
{
    store_begin(store);
    LogPosition position = store->failure ? (LogPosition){0} : position_read(store->write_txn, store->rows);
    store_abort(store);
    return position;
}

void store_forget_position(Store *store)
{
    if (store_has_any(store, POSITION_KEY))
        store_delete(store, POSITION_KEY);
}

void store_use_log(Store *store, Log log)
{
    store->saved_position = store_load_position(store);
    store->log = log;
}

static bool check_change(Row change, GError **error)
{
    Key format_key = FORMAT_KEY;
    if (change.value.size && !row_is_valid(change))
        return fail(error, ERROR_STORAGE, "a row in the database's log does not match its checksum");
    bool is_format =
        change.key.size == format_key.size && memcmp(change.key.data, format_key.bytes, format_key.size) == 0;
    return !is_format || row_number(change.value) <= STORE_FORMAT ||
           fail(error, ERROR_STORAGE,
                "another broker has raised the store to format %" PRId64
                ", which is newer than this squadbus's %d; upgrade squadbus",
                row_number(change.value), STORE_FORMAT);
}

bool store_replay(Store *store, Bytes changes, GError **error)
{
    Bytes remaining = changes;
    for (Row change; changes_take(&remaining, &change);)
        if (!check_change(change, error))
            return false;
    if (remaining.size)
        return fail(error, ERROR_STORAGE, "an entry in the database's log is cut short");
    cache_clear(store->cache);
    CommitResult result = COMMIT_AGAIN;
    while (result == COMMIT_AGAIN) {
        store_begin(store);
        remaining = changes;
        for (Row change; changes_take(&remaining, &change);)
            btree_redo(store, change);
        result = store->failure ? write_txn_fail(store, error) : COMMIT_DONE;
    }
    if (result != COMMIT_DONE)
        return false;
    g_byte_array_append(store->changes, changes.data, (guint)changes.size);
    store->journalled = store->changes->len;
    store->changed = false;
    return true;
}
