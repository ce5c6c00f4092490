/*
 * Records as they were last read or written, so that one which many commands use is decoded once, and is
 * encoded once in a batch however often it changes. It is of a bounded size, and is emptied when it fills.
 */
#pragma once

#include "broker/store/key.h"

typedef struct Cache Cache;

typedef struct {
    const RecordType *type; /* NULL if nothing is value of the row */
    const void *record;     /* NULL if there is no such row */
    bool unsaved;           /* LMDB has the row, with an older value */
} CachedValue;

typedef struct {
    Bytes key;
    CachedValue value;
} CachedRow;

Cache *cache_new(void);
void cache_free(Cache *cache);
/* Forgets all, unsaved records too. */
void cache_clear(Cache *cache);
/* When nothing is unsaved: makes room for a batch. */
void cache_trim(Cache *cache);
/* If so, nothing more should be added until it is trimmed. */
bool cache_is_full(const Cache *cache);

/* NULL if it has none. */
CachedRow *cache_find(Cache *cache, Bytes key);
CachedRow *cache_add(Cache *cache, Bytes key);
/* Keeps a copy of the record. */
void cache_set(Cache *cache, CachedRow *row, CachedValue value);
/* Returns each unsaved row once, as saved, and then NULL. Not within a step. */
const CachedRow *cache_take_unsaved(Cache *cache);

void cache_step_begin(Cache *cache);
void cache_step_end(Cache *cache, bool keep);
