#include "lead/console/pages.h"

#include <string.h>

const Field *pages_items_field(Op op)
{
    return &OPS[op].reply->fields[0];
}

int64_t pages_id_of(Op op, const void *item)
{
    return *(const int64_t *)field_at(field_find(pages_items_field(op)->record, "id", NULL), item);
}

void *pages_copy_item(Op op, const void *item, Arena *arena)
{
    const RecordType *type = pages_items_field(op)->record;
    void *copy = memcpy(arena_alloc(arena, type->size), item, type->size);
    record_detach(type, copy, arena);
    return copy;
}

int64_t pages_ask(Client *client, Op op, int64_t after, int64_t count, Answered answered, void *data)
{
    if (op == OP_LIST_TASKS)
        return client_send(client, op, &(ListTasks){after, .count = count, .brief = true}, answered, data);
    g_autofree void *request = g_malloc0(OPS[op].request->size);
    *(int64_t *)field_at(field_find(OPS[op].request, "after", NULL), request) = after;
    return client_send(client, op, request, answered, data);
}
