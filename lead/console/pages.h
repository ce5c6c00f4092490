/* Asking for a page of any of the broker's lists, and reading its items, without waiting. */
#pragma once

#include "client/client.h"
#include "schemas/codec/fields.h"

/* A page's first field is its items. */
const Field *pages_items_field(Op op);
int64_t pages_id_of(Op op, const void *item);
void *pages_copy_item(Op op, const void *item, Arena *arena);
/* Returns the call. Only tasks heed `count`, and they come brief. */
int64_t pages_ask(Client *client, Op op, int64_t after, int64_t count, Answered answered, void *data);
