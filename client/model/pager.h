/*
 * Reads a list_* request or a feed_read to its end, one page in memory at a time. A feed that is read with
 * `wait` ends only when the team is archived.
 *
 * A command, which may block, loops over the items:
 *
 *     g_autoptr(Pager) tasks = pager_new(client, OP_LIST_TASKS, &(ListTasks){0});
 *     for (const Task *task; (task = pager_next(tasks));)
 *         ...
 *     return pager_check(tasks, error);
 *
 * Code on the main loop, which may not block, uses pager_start.
 */
#pragma once

#include "client/client.h"

typedef struct Pager Pager;

/* Copies the request, whose `after` says where to begin. Nothing is sent until the first read. */
Pager *pager_new(Client *client, Op op, const void *request);
void pager_free(Pager *pager);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Pager, pager_free)

/* Blocks for the next page or Feed, which is valid until the next read. NULL at the end or after an error. */
void *pager_next_page(Pager *pager);
/* Like pager_next_page, but returns the next item of a list. */
void *pager_next(Pager *pager);
/* Returns false, with the error, if a read has failed. */
bool pager_check(const Pager *pager, GError **error);
/* Makes each blocking read fail with ERROR_TIMEOUT after this many milliseconds. */
void pager_set_timeout(Pager *pager, int64_t timeout);

/* Blocks, and appends copies of all the items to `list`, which is a LIST_OF their type. */
bool pager_collect(Client *client, Op op, const void *request, void *list, Arena *arena, GError **error);

/* Reads without blocking. `arrived` is called with each page or with an error, and may free the pager. */
Pager *pager_start(Client *client, Op op, const void *request, Answered arrived, void *data);
/* Whether the last page has been read, or a read has failed. */
bool pager_is_done(const Pager *pager);

/* An item of a reply to a list_* request. NULL if `index` is past the end, or `page` is NULL. */
void *page_item(Op op, const void *page, size_t index);
/* Appends a copy of such an item to a LIST_OF its type, and returns the copy. */
void *page_item_copy(Op op, const void *item, void *list, Arena *arena);
/* Appends copies of all the items of a page. */
void page_copy_items(Op op, const void *page, void *list, Arena *arena);
