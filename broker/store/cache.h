/*
 * A cache of decoded records. A record that many commands use is decoded once, and is encoded once in a batch
 * however often it changes. The cache has a bounded size, and is emptied when it fills.
 */
#pragma once

#include "broker/store/key.h"

typedef struct Cache Cache;

typedef struct {
    const RecordType *type; /* NULL if the cache knows nothing about the row */
    const void *record;     /* NULL if there is no such row */
    bool unsaved;           /* LMDB has the row, with an older value */
} CachedValue;

typedef struct {
    Bytes key;
    CachedValue value;
} CachedRow;

Cache *cache_new(void);
void cache_free(Cache *cache);
/* Forgets all records, including unsaved ones. */
void cache_clear(Cache *cache);
/* Makes room for a batch. No record may be unsaved. */
void cache_trim(Cache *cache);
/* A full cache should be given no more records until it is trimmed. */
bool cache_is_full(const Cache *cache);

/* Returns NULL if the row is not cached. */
CachedRow *cache_find(Cache *cache, Bytes key);
CachedRow *cache_add(Cache *cache, Bytes key);
/* Keeps a copy of the record. */
void cache_set(Cache *cache, CachedRow *row, CachedValue value);
/* See row_edit. */
void *cache_edit(Cache *cache, CachedRow *row, Arena **arena);
/*
 * Returns the next unsaved row and marks it as saved, or returns NULL. It must not be called within a step.
 */
const CachedRow *cache_take_unsaved(Cache *cache);

void cache_step_begin(Cache *cache);
void cache_step_end(Cache *cache, bool keep);
