/*
 * Reading and writing rows. Adding or deleting a row goes to LMDB at once, so a scan can ignore the cache. A
 * change to a cached record stays in the cache until the commit.
 */
#include <string.h>

#include "broker/store/btree.h"
#include "broker/store/snapshot.h"
#include "schemas/codec/fields.h"
#include "schemas/codec/msgpack.h"

static void write_record(Store *store, Bytes key, const RecordType *type, const void *record)
{
    msgpack_encode(type, record, store->buffer);
    btree_put_buffer(store, key);
}

void rows_save(Store *store)
{
    for (const CachedRow *row; (row = cache_take_unsaved(store->cache));)
        write_record(store, row->key, row->value.type, row->value.record);
}

/* A decoded `bytes` field points into its input, so the input is copied first. */
static const void *read_record(Store *store, Bytes key, const RecordType *type, Arena *arena)
{
    Bytes value;
    if (!btree_get(store, key, &value))
        return NULL;
    void *record = arena_alloc(arena, type->size);
    value.data = arena_copy(arena, value.data, value.size);
    if (msgpack_decode(type, value, record, arena, NULL))
        return record;
    store_report_damage(store, NULL);
    return NULL;
}

const void *row_peek(Store *store, Bytes key, const RecordType *type, Arena *arena)
{
    CachedRow *row = cache_find(store->cache, key);
    if (row && row->value.type) {
        g_assert(row->value.type == type);
        return store->failure ? NULL : row->value.record;
    }
    const void *record = read_record(store, key, type, arena);
    if (store->failure || cache_is_full(store->cache))
        return record;
    row = row ? row : cache_add(store->cache, key);
    cache_set(store->cache, row, (CachedValue){type, record, false});
    return row->value.record;
}

bool store_get(Store *store, Key key, const RecordType *type, void *record, Arena *arena)
{
    const void *found = row_peek(store, key_bytes(&key), type, arena);
    if (found)
        record_detach(type, memcpy(record, found, type->size), arena);
    else
        memset(record, 0, type->size);
    return found != NULL;
}

void row_put(Store *store, Bytes key, const RecordType *type, const void *record, bool will_be_read)
{
    CachedRow *row = cache_find(store->cache, key);
    bool has_room = !cache_is_full(store->cache), is_deferred = row && has_room && row->value.record;
    store->changed = true;
    if (!is_deferred)
        write_record(store, key, type, record);
    if (!row && has_room && will_be_read)
        row = cache_add(store->cache, key);
    if (row)
        cache_set(store->cache, row, has_room ? (CachedValue){type, record, is_deferred} : (CachedValue){0});
}

void *row_edit(Store *store, Bytes key, Arena **arena)
{
    CachedRow *row = cache_find(store->cache, key);
    if (!row || !row->value.record)
        return NULL;
    store->changed = true;
    return cache_edit(store->cache, row, arena);
}

int64_t row_number(Bytes value)
{
    uint64_t big_endian = 0;
    if (value.size >= sizeof big_endian)
        memcpy(&big_endian, value.data, sizeof big_endian);
    return (int64_t)GUINT64_FROM_BE(big_endian);
}

int64_t row_get_number(Store *store, Bytes key)
{
    Bytes value;
    return btree_get(store, key, &value) ? row_number(value) : 0;
}

void row_put_number(Store *store, Bytes key, int64_t number)
{
    uint64_t big_endian = GUINT64_TO_BE((uint64_t)number);
    /* Zero is stored as an empty value, which keeps the rows of indexes small. */
    if (number)
        g_byte_array_append(store->buffer, (const guint8 *)&big_endian, sizeof big_endian);
    btree_put_buffer(store, key);
}

int64_t store_format(Store *store)
{
    return store_get_number(store, FORMAT_KEY);
}

void store_raise_format(Store *store)
{
    store_put_number(store, FORMAT_KEY, STORE_FORMAT);
    store->exceeds_journal = true;
}

bool row_delete(Store *store, Bytes key)
{
    CachedRow *row = cache_find(store->cache, key);
    if (row)
        cache_set(store->cache, row, (CachedValue){.type = row->value.type});
    return btree_delete(store, key);
}

void store_delete_all(Store *store, Key prefix)
{
    SCAN_EACH (scan, store, scan_all(prefix))
        store_delete(store, scan.key);
}

Scan scan_all(Key prefix)
{
    return (Scan){prefix, prefix, false};
}

Scan scan_after(Key prefix, Key last)
{
    return (Scan){prefix, last, true};
}

static bool seek_within_prefix(Store *store, const Key *prefix, const Key *from, bool beyond, Bytes *found)
{
    return btree_seek(store, key_bytes(from), beyond, found) && found->size >= prefix->size &&
           memcmp(found->data, prefix->bytes, prefix->size) == 0;
}

/* Each step seeks again from the last key, so rows may be written and deleted between steps. */
bool scan_next(Store *store, Scan *scan)
{
    Bytes found;
    if (!seek_within_prefix(store, &scan->prefix, &scan->key, scan->beyond, &found))
        return false;
    if (found.size > KEY_CAPACITY) {
        store_report_damage(store, NULL);
        return false;
    }
    memmove(scan->key.bytes, found.data, found.size);
    scan->key.size = found.size;
    scan->beyond = true;
    return true;
}

bool store_has_any(Store *store, Key prefix)
{
    return seek_within_prefix(store, &prefix, &prefix, false, &(Bytes){0});
}
