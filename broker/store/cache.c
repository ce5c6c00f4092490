#include "broker/store/cache.h"

#include "schemas/codec/fields.h"

enum {
    MAX_CACHE_BYTES = 8 << 20,
};

typedef struct {
    CachedRow *row;
    CachedValue before;
} Change;

/* A record in the arena is never modified, so undoing a change only has to restore the earlier pointer. */
struct Cache {
    Arena *arena;
    GHashTable *rows;
    GPtrArray *unsaved; /* may list a row twice, or list a row that has since been saved */
    LIST_OF(Change) changes;
    bool in_step;
};

Cache *cache_new(void)
{
    Cache *cache = g_new(Cache, 1);
    *cache = (Cache){arena_new(), key_table_new(), .unsaved = g_ptr_array_new()};
    return cache;
}

void cache_free(Cache *cache)
{
    g_hash_table_destroy(cache->rows);
    g_ptr_array_unref(cache->unsaved);
    arena_free(cache->arena);
    g_free(cache);
}

void cache_clear(Cache *cache)
{
    g_hash_table_remove_all(cache->rows);
    g_ptr_array_set_size(cache->unsaved, 0);
    arena_free(cache->arena);
    *cache = (Cache){arena_new(), cache->rows, .unsaved = cache->unsaved};
}

void cache_trim(Cache *cache)
{
    if (arena_size(cache->arena) > MAX_CACHE_BYTES / 2)
        cache_clear(cache);
}

bool cache_is_full(const Cache *cache)
{
    return arena_size(cache->arena) > MAX_CACHE_BYTES;
}

CachedRow *cache_find(Cache *cache, Bytes key)
{
    return g_hash_table_lookup(cache->rows, &key);
}

CachedRow *cache_add(Cache *cache, Bytes key)
{
    CachedRow *row = ARENA_NEW(cache->arena, CachedRow);
    row->key = (Bytes){arena_copy(cache->arena, key.data, key.size), key.size};
    g_hash_table_add(cache->rows, row);
    return row;
}

void cache_set(Cache *cache, CachedRow *row, CachedValue value)
{
    g_assert(value.type || !value.record);
    g_assert(value.record || !value.unsaved);
    if (cache->in_step)
        *LIST_PUSH(cache->arena, &cache->changes) = (Change){row, row->value};
    if (value.unsaved && !row->value.unsaved)
        g_ptr_array_add(cache->unsaved, row);
    if (value.record) {
        void *copy = arena_copy(cache->arena, value.record, value.type->size);
        record_detach(value.type, copy, cache->arena);
        value.record = copy;
    }
    row->value = value;
}

const CachedRow *cache_take_unsaved(Cache *cache)
{
    g_assert(!cache->in_step);
    while (cache->unsaved->len) {
        CachedRow *row = g_ptr_array_steal_index(cache->unsaved, cache->unsaved->len - 1);
        if (row->value.unsaved) {
            row->value.unsaved = false;
            return row;
        }
    }
    return NULL;
}

void cache_step_begin(Cache *cache)
{
    g_assert(!cache->in_step && !cache->changes.len);
    cache->in_step = true;
}

void cache_step_end(Cache *cache, bool keep)
{
    for (size_t i = cache->changes.len; !keep && i > 0; i--)
        cache->changes.items[i - 1].row->value = cache->changes.items[i - 1].before;
    cache->changes.len = 0;
    cache->in_step = false;
}
