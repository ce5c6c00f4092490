/* Reading and writing rows. */
#include <string.h>
#include <zlib.h>

#include "broker/store/engine.h"
#include "schemas/codec/fields.h"
#include "schemas/codec/msgpack.h"

static MDB_val value_of(Key *key)
{
    return (MDB_val){key->size, key->bytes};
}

static uint32_t checksum(const MDB_val *key, const void *data, size_t size)
{
    uLong sum = crc32_z(0, key->mv_data, key->mv_size);
    return GUINT32_TO_BE((uint32_t)(size ? crc32_z(sum, data, size) : sum));
}

bool row_unseal(const MDB_val *key, MDB_val *value)
{
    uint32_t stored;
    if (value->mv_size < sizeof stored)
        return false;
    value->mv_size -= sizeof stored;
    memcpy(&stored, (const char *)value->mv_data + value->mv_size, sizeof stored);
    return stored == checksum(key, value->mv_data, value->mv_size);
}

static bool succeeds(Store *store, int result)
{
    if (result && result != MDB_NOTFOUND && !store->fault)
        store->fault = result;
    return !result;
}

void store_report_damage(Store *store)
{
    succeeds(store, MDB_CORRUPTED);
}

static bool read_row(Store *store, Key *key, MDB_val *value)
{
    MDB_val name = value_of(key);
    return !store->fault && succeeds(store, mdb_get(store->current, store->rows, &name, value)) &&
           succeeds(store, row_unseal(&name, value) ? 0 : MDB_CORRUPTED);
}

static void write_buffer(Store *store, Key *key)
{
    GByteArray *buffer = store->buffer;
    MDB_val name = value_of(key);
    uint32_t sum = checksum(&name, buffer->data, buffer->len);
    g_byte_array_append(buffer, (const guint8 *)&sum, sizeof sum);
    if (!store->fault)
        succeeds(store,
                 mdb_put(store->current, store->rows, &name, &(MDB_val){buffer->len, buffer->data}, 0));
    g_byte_array_set_size(buffer, 0);
}

static bool has_bytes(const RecordType *type)
{
    for (size_t i = 0; i < type->count; i++)
        if (type->fields[i].kind == KIND_BYTES)
            return true;
    return false;
}

bool store_get(Store *store, Key key, const RecordType *type, void *record, Arena *arena)
{
    MDB_val value;
    if (read_row(store, &key, &value)) {
        /* A decoded `bytes` field points into its input. */
        const void *data = has_bytes(type) ? arena_copy(arena, value.mv_data, value.mv_size) : value.mv_data;
        if (msgpack_decode(type, (Bytes){data, value.mv_size}, record, arena, NULL))
            return true;
        store_report_damage(store);
    }
    memset(record, 0, type->size);
    return false;
}

void store_put(Store *store, Key key, const RecordType *type, const void *record)
{
    msgpack_encode(type, record, store->buffer);
    write_buffer(store, &key);
}

int64_t store_get_number(Store *store, Key key)
{
    MDB_val value;
    uint64_t big_endian = 0;
    if (read_row(store, &key, &value) && value.mv_size == sizeof big_endian)
        memcpy(&big_endian, value.mv_data, sizeof big_endian);
    return (int64_t)GUINT64_FROM_BE(big_endian);
}

void store_put_number(Store *store, Key key, int64_t number)
{
    uint64_t big_endian = GUINT64_TO_BE((uint64_t)number);
    if (number)
        g_byte_array_append(store->buffer, (const guint8 *)&big_endian, sizeof big_endian);
    write_buffer(store, &key);
}

bool store_delete(Store *store, Key key)
{
    MDB_val name = value_of(&key);
    return !store->fault && succeeds(store, mdb_del(store->current, store->rows, &name, NULL));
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

static bool begins_with(const MDB_val *name, const Key *prefix)
{
    return name->mv_size >= prefix->size && memcmp(name->mv_data, prefix->bytes, prefix->size) == 0;
}

/* It seeks anew each time, so that no cursor has to survive the writes in between. */
bool scan_next(Store *store, Scan *scan)
{
    MDB_cursor *cursor;
    if (store->fault || !succeeds(store, mdb_cursor_open(store->current, store->rows, &cursor)))
        return false;
    MDB_val name = value_of(&scan->key), value;
    bool found = succeeds(store, mdb_cursor_get(cursor, &name, &value, MDB_SET_RANGE));
    if (found && scan->beyond && name.mv_size == scan->key.size && begins_with(&name, &scan->key))
        found = succeeds(store, mdb_cursor_get(cursor, &name, &value, MDB_NEXT));
    found = found && begins_with(&name, &scan->prefix) &&
            succeeds(store, name.mv_size <= KEY_CAPACITY ? 0 : MDB_CORRUPTED);
    if (found) {
        memmove(scan->key.bytes, name.mv_data, name.mv_size);
        scan->key.size = name.mv_size;
        scan->beyond = true;
    }
    mdb_cursor_close(cursor);
    return found;
}

bool store_has_any(Store *store, Key prefix)
{
    Scan scan = scan_all(prefix);
    return scan_next(store, &scan);
}
