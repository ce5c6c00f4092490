/*
 * A nested LMDB transaction copies each page that it touches, which costs more than a typical command. So a
 * step keeps an undo log of the rows' old values, and switches to a nested transaction only once that log is
 * large.
 */
#include "broker/store/btree.h"

#include <string.h>

#include "broker/store/checksum.h"

enum {
    MAX_UNDO_BYTES = 256 << 10,
    /* Reading or writing this many bytes costs about as much as finding a row. */
    BYTES_PER_WORK = 256,
};

static MDB_val to_mdb_val(Bytes bytes)
{
    return (MDB_val){bytes.size, (void *)bytes.data};
}

static uint32_t checksum(const MDB_val *key, const void *data, size_t size)
{
    return GUINT32_TO_BE(checksum_add(checksum_add(0, key->mv_data, key->mv_size), data, size));
}

bool row_strip_checksum(const MDB_val *key, MDB_val *value)
{
    uint32_t stored;
    if (value->mv_size < sizeof stored)
        return false;
    value->mv_size -= sizeof stored;
    memcpy(&stored, (const char *)value->mv_data + value->mv_size, sizeof stored);
    return stored == checksum(key, value->mv_data, value->mv_size);
}

/* Returns whether an LMDB call succeeded, and records the batch's first failure. A missing row is not one. */
static bool check_result(Store *store, int result)
{
    if (result && result != MDB_NOTFOUND && !store->failure)
        store->failure = result;
    return !result;
}

void store_report_damage(Store *store, const char *how)
{
    store->damage = store->failure ? store->damage : how;
    check_result(store, MDB_CORRUPTED);
}

int64_t store_work(const Store *store)
{
    return store->work;
}

uint64_t store_unused_bytes(const Store *store)
{
    MDB_envinfo info;
    MDB_stat rows;
    if (store->failure || mdb_env_info(store->env, &info) || mdb_stat(store->current, store->rows, &rows))
        return 0;
    size_t used = rows.ms_branch_pages + rows.ms_leaf_pages + rows.ms_overflow_pages;
    return (MAX(info.me_last_pgno, used) - used) * rows.ms_psize;
}

/*
 * Each table has its own cursor, because LMDB skips the search from the root if the key is on the cursor's
 * current page.
 */
static MDB_cursor *cursor_for(Store *store, Bytes key)
{
    uint8_t table = key.size > KEY_TABLE_OFFSET ? ((const uint8_t *)key.data)[KEY_TABLE_OFFSET] : 0;
    MDB_cursor **cursor = &store->cursors[table % G_N_ELEMENTS(store->cursors)];
    store->work++;
    if (!store->failure && !*cursor)
        check_result(store, mdb_cursor_open(store->current, store->rows, cursor));
    return store->failure ? NULL : *cursor;
}

void btree_close_cursors(Store *store)
{
    for (size_t i = 0; i < G_N_ELEMENTS(store->cursors); i++)
        g_clear_pointer(&store->cursors[i], mdb_cursor_close);
}

static bool keeps_undo_log(const Store *store)
{
    return store->undo.arena && store->current == store->write_txn;
}

static void save_for_undo(Store *store, Bytes key, const MDB_val *stored_value)
{
    if (!keeps_undo_log(store))
        return;
    Arena *arena = store->undo.arena;
    Row *old_row = LIST_PUSH(arena, &store->undo.rows);
    old_row->key = (Bytes){arena_copy(arena, key.data, key.size), key.size};
    if (stored_value)
        old_row->value =
            (Bytes){arena_copy(arena, stored_value->mv_data, stored_value->mv_size), stored_value->mv_size};
}

/*
 * Changes that would overflow the journal are not listed, because a checkpoint will store that batch instead.
 * A shared log needs them all.
 */
static void list_for_journal(Store *store, Row change)
{
    if (store->changes->len + change.value.size > JOURNAL_BYTES && !store->log.position)
        store->exceeds_journal = true;
    else
        changes_add(store->changes, change);
}

static MDB_cursor *cursor_for_writing(Store *store, Bytes key)
{
    if (!store->failure && keeps_undo_log(store) && arena_size(store->undo.arena) > MAX_UNDO_BYTES) {
        btree_close_cursors(store);
        check_result(store, mdb_txn_begin(store->env, store->write_txn, 0, &store->current));
    }
    store->changed = store->write_txn_dirty = true;
    return cursor_for(store, key);
}

bool btree_get(Store *store, Bytes key, Bytes *value)
{
    MDB_cursor *cursor = cursor_for(store, key);
    MDB_val mdb_key = to_mdb_val(key), stored_value;
    if (!cursor || !check_result(store, mdb_cursor_get(cursor, &mdb_key, &stored_value, MDB_SET)) ||
        !check_result(store, row_strip_checksum(&mdb_key, &stored_value) ? 0 : MDB_CORRUPTED))
        return false;
    store->work += (int64_t)(stored_value.mv_size / BYTES_PER_WORK);
    *value = (Bytes){stored_value.mv_data, stored_value.mv_size};
    return true;
}

static void put_row(Store *store, Bytes key, MDB_val value)
{
    MDB_cursor *cursor = cursor_for_writing(store, key);
    if (!cursor)
        return;
    store->work += (int64_t)(value.mv_size / BYTES_PER_WORK);
    MDB_val mdb_key = to_mdb_val(key), stored_value = value;
    int result = mdb_cursor_put(cursor, &mdb_key, &stored_value, keeps_undo_log(store) ? MDB_NOOVERWRITE : 0);
    save_for_undo(store, key, result == MDB_KEYEXIST ? &stored_value : NULL);
    check_result(store, result == MDB_KEYEXIST ? mdb_cursor_put(cursor, &mdb_key, &value, 0) : result);
}

void btree_put_buffer(Store *store, Bytes key)
{
    g_assert(key.size > 0 && key.size <= KEY_CAPACITY);
    GByteArray *buffer = store->buffer;
    MDB_val mdb_key = to_mdb_val(key);
    uint32_t sum = checksum(&mdb_key, buffer->data, buffer->len);
    g_byte_array_append(buffer, (const guint8 *)&sum, sizeof sum);
    put_row(store, key, (MDB_val){buffer->len, buffer->data});
    list_for_journal(store, (Row){key, {buffer->data, buffer->len}});
    g_byte_array_set_size(buffer, 0);
}

static bool delete_row(Store *store, Bytes key)
{
    MDB_cursor *cursor = cursor_for_writing(store, key);
    MDB_val mdb_key = to_mdb_val(key), stored_value;
    if (!cursor || !check_result(store, mdb_cursor_get(cursor, &mdb_key, &stored_value, MDB_SET)))
        return false;
    save_for_undo(store, key, &stored_value);
    return check_result(store, mdb_cursor_del(cursor, 0));
}

bool btree_delete(Store *store, Bytes key)
{
    bool found = delete_row(store, key);
    if (found)
        list_for_journal(store, (Row){.key = key});
    return found;
}

void btree_redo(Store *store, Row change)
{
    if (change.value.size)
        put_row(store, change.key, to_mdb_val(change.value));
    else
        delete_row(store, change.key);
}

bool btree_seek(Store *store, Bytes key, bool beyond, Bytes *found)
{
    MDB_cursor *cursor = cursor_for(store, key);
    MDB_val mdb_key = to_mdb_val(key), stored_value;
    if (!cursor || !check_result(store, mdb_cursor_get(cursor, &mdb_key, &stored_value, MDB_SET_RANGE)))
        return false;
    if (beyond && mdb_key.mv_size == key.size && memcmp(mdb_key.mv_data, key.data, key.size) == 0 &&
        !check_result(store, mdb_cursor_get(cursor, &mdb_key, &stored_value, MDB_NEXT)))
        return false;
    *found = (Bytes){mdb_key.mv_data, mdb_key.mv_size};
    return true;
}

void btree_step_begin(Store *store)
{
    store->undo = (Undo){.arena = arena_new_in(&store->undo_space), .changes = store->changes->len};
}

static void end_nested(Store *store, bool keep)
{
    btree_close_cursors(store);
    if (keep && !store->failure)
        check_result(store, mdb_txn_commit(store->current));
    else
        mdb_txn_abort(store->current);
    store->current = store->write_txn;
}

void btree_step_end(Store *store, bool keep)
{
    if (!store->undo.arena)
        return;
    if (store->current != store->write_txn)
        end_nested(store, keep);
    Undo undo = store->undo;
    store->undo = (Undo){0};
    for (size_t i = undo.rows.len; !keep && i > 0; i--)
        btree_redo(store, undo.rows.items[i - 1]);
    g_assert(undo.changes >= store->journalled && undo.changes <= store->changes->len);
    if (!keep)
        g_byte_array_set_size(store->changes, undo.changes);
    arena_free(undo.arena);
}
