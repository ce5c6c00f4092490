/* Reading a whole list or stream from the broker, one page in memory at a time. */
#pragma once

#include "lead/core/lead.h"

/* The item ends with the call. */
typedef bool (*Visit)(void *data, const void *item, GError **error);

/* For any list_* request. */
bool paging_visit(Lead *lead, Op op, const void *request, Visit visit, void *data, GError **error);
/* Appends copies, in the lead's arena, to `list`: a LIST_OF the request's items. */
bool paging_collect(Lead *lead, Op op, const void *request, void *list, GError **error);

/*
 * Visits each Feed of a stream. With `from->wait` it goes on until the
 * team is archived. It pins the team.
 */
bool paging_read_feed(Lead *lead, const FeedRead *from, Visit visit, void *data, GError **error);
