#include "broker/store/cache.h"

#include "schemas/codec/fields.h"

enum {
    MAX_CACHE_BYTES = 8 << 20,
};

typedef struct {
    CachedRow *row;
    CachedValue before;
    const void *contents; /* what `before.record` held */
} Change;

/*
 * A record's struct is overwritten in place, but the texts and lists that it points to never are. So undoing
 * a change only has to restore the struct.
 */
struct Cache {
    Arena *arena;
    KeyTable rows;
    LIST_OF(CachedRow *) unsaved; /* may list a row twice, or list a row that has since been saved */
    Arena *step_arena;            /* NULL outside a step */
    LIST_OF(Change) changes;
    ArenaSpace step_space;
};

Cache *cache_new(void)
{
    Cache *cache = g_new0(Cache, 1);
    cache->arena = arena_new();
    return cache;
}

void cache_free(Cache *cache)
{
    arena_free(cache->step_arena);
    arena_free(cache->arena);
    g_free(cache);
}

void cache_clear(Cache *cache)
{
    arena_free(cache->step_arena);
    arena_free(cache->arena);
    *cache = (Cache){.arena = arena_new()};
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
    return key_table_find(&cache->rows, key);
}

CachedRow *cache_add(Cache *cache, Bytes key)
{
    return key_table_add(&cache->rows, key, sizeof(CachedRow), cache->arena);
}

static void set_value(Cache *cache, CachedRow *row, CachedValue value)
{
    if (value.unsaved && !row->value.unsaved)
        *LIST_PUSH(cache->arena, &cache->unsaved) = row;
    row->value = value;
}

void cache_set(Cache *cache, CachedRow *row, CachedValue value)
{
    g_assert(value.type || !value.record);
    g_assert(value.record || !value.unsaved);
    CachedValue before = row->value;
    const void *contents = NULL;
    if (cache->step_arena) {
        contents = before.record ? arena_copy(cache->step_arena, before.record, before.type->size) : NULL;
        *LIST_PUSH(cache->step_arena, &cache->changes) = (Change){row, before, contents};
    }
    if (value.record) {
        g_assert(!before.record || before.type == value.type);
        void *copy = before.record ? memcpy((void *)before.record, value.record, value.type->size)
                                   : arena_copy(cache->arena, value.record, value.type->size);
        record_detach_changes(value.type, copy, contents, cache->arena);
        value.record = copy;
    }
    set_value(cache, row, value);
}

void *cache_edit(Cache *cache, CachedRow *row, Arena **arena)
{
    g_assert(!cache->step_arena && row->value.record);
    set_value(cache, row, (CachedValue){row->value.type, row->value.record, .unsaved = true});
    *arena = cache->arena;
    return (void *)row->value.record;
}

const CachedRow *cache_take_unsaved(Cache *cache)
{
    g_assert(!cache->step_arena);
    while (cache->unsaved.len) {
        CachedRow *row = cache->unsaved.items[--cache->unsaved.len];
        if (row->value.unsaved) {
            row->value.unsaved = false;
            return row;
        }
    }
    return NULL;
}

void cache_step_begin(Cache *cache)
{
    g_assert(!cache->step_arena && !cache->changes.len);
    cache->step_arena = arena_new_in(&cache->step_space);
}

void cache_step_end(Cache *cache, bool keep)
{
    for (size_t i = cache->changes.len; !keep && i > 0; i--) {
        const Change *change = &cache->changes.items[i - 1];
        change->row->value = change->before;
        if (change->contents)
            memcpy((void *)change->before.record, change->contents, change->before.type->size);
    }
    memset(&cache->changes, 0, sizeof cache->changes);
    g_clear_pointer(&cache->step_arena, arena_free);
}
