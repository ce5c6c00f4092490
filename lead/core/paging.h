/* Reading a whole list or stream from the broker, one page in memory at a time. */
#pragma once

#include "lead/cli/invocation.h"
#include "lead/render/listing.h"

/* The item ends with the call. */
typedef bool (*Visit)(void *data, const void *item, GError **error);

/* For any list_* request. */
bool paging_visit(Invocation *lead, Op op, const void *request, Visit visit, void *data, GError **error);
/* Appends copies, in the invocation's arena, to `list`: a LIST_OF the request's items. */
bool paging_collect(Invocation *lead, Op op, const void *request, void *list, GError **error);
/* Prints them as a table or a JSON array. `if_empty` is said to a person if there is none. */
bool paging_print(Invocation *lead, Op op, const void *request, const RecordFormat *view,
                  const char *if_empty, GError **error);

/*
 * Visits each Feed of a stream, and flushes standard output after it. With `from->wait` it goes on until the
 * team is archived. It pins the team.
 */
bool paging_read_feed(Invocation *lead, const FeedRead *from, Visit visit, void *data, GError **error);
