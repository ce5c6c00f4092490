/*
 * A team's tasks or messages, of which there can be too many to read. Only the rows that a front end shows
 * are fetched, without blocking. This relies on their ids being 1, 2, 3 and so on.
 *
 * To draw a frame, call row_cache_get for each visible row, and then row_cache_end_frame. When missing or
 * outdated rows have been fetched, the callback asks for another frame.
 */
#pragma once

#include "client/client.h"

typedef struct RowCache RowCache;
typedef bool (*RowMatches)(const void *item, const char *query);

/* `op` is OP_LIST_TASKS or OP_LIST_MESSAGES. Tasks are fetched in their brief form. */
RowCache *row_cache_new(Client *client, Op op, void (*fetched)(void *data), void *data);
void row_cache_free(RowCache *cache);
/* Notes that any item may have changed, and that there are now `total` of them. */
void row_cache_invalidate(RowCache *cache, int64_t total);

/* NULL until the item has been fetched. It is valid until the frame ends or the main loop runs. */
const void *row_cache_get(RowCache *cache, int64_t id);
/* Fetches the items that this frame asked for, and drops others if the cache is full. */
void row_cache_end_frame(RowCache *cache);

/*
 * Limits the rows to the items that match; a NULL query shows all again. The search reads every item once,
 * new ones included, so an item that changes later is not tested again.
 */
void row_cache_search(RowCache *cache, const char *query, RowMatches matches);
bool row_cache_is_searching(const RowCache *cache);
int64_t row_cache_count(const RowCache *cache);
/* The id of the item in this row, counted from 0. Returns 0 if there is no such row. */
int64_t row_cache_id(const RowCache *cache, int64_t row);
