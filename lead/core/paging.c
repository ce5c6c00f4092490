#include "lead/core/paging.h"

#include <string.h>

#include "schemas/codec/fields.h"

/* A page's first field is its items. A second is `more`, or the `cursor` to go on from. */
static const Field *items_field(Op op)
{
    return &OPS[op].reply->fields[0];
}

/* Moves the request's `after` past this page, and returns whether there is another. */
static bool turn_page(Op op, void *request, const void *page, Arena *arena)
{
    const Field *more = &OPS[op].reply->fields[1], *items = items_field(op);
    if (OPS[op].reply->count == 1 || field_is_absent(more, page))
        return false;
    const Field *after = field_find(OPS[op].request, "after", NULL);
    AnyList list = field_list(items, page);
    const void *key = more->kind == KIND_ID
                          ? field_at(more, page)
                          : field_at(field_find(items->record, field_is_text(after) ? "path" : "id", NULL),
                                     field_item(items, &list, list.len - 1));
    if (field_is_text(after))
        *(const char **)field_at(after, request) = arena_text(arena, *(const char *const *)key);
    else
        *(int64_t *)field_at(after, request) = *(const int64_t *)key;
    return true;
}

bool paging_visit(Lead *lead, Op op, const void *request, Visit visit, void *data, GError **error)
{
    Client *client = lead_client(lead, error);
    if (!client)
        return false;
    void *next = arena_copy(lead->arena, request, OPS[op].request->size);
    for (bool more = true; more;) {
        g_autoptr(Arena) arena = arena_new();
        void *page = arena_alloc(arena, OPS[op].reply->size);
        if (!client_call(client, op, next, page, 0, arena, error))
            return false;
        AnyList items = field_list(items_field(op), page);
        for (size_t i = 0; i < items.len; i++)
            if (!visit(data, field_item(items_field(op), &items, i), error))
                return false;
        more = turn_page(op, next, page, lead->arena);
    }
    return true;
}

typedef struct {
    const RecordType *type;
    void *list;
    Arena *arena;
} Collection;

static bool collect(void *data, const void *item, G_GNUC_UNUSED GError **error)
{
    Collection *into = data;
    void *copy = arena_push(into->arena, into->list, into->type->size);
    record_detach(into->type, memcpy(copy, item, into->type->size), into->arena);
    return true;
}

bool paging_collect(Lead *lead, Op op, const void *request, void *list, GError **error)
{
    Collection into = {items_field(op)->record, list, lead->arena};
    return paging_visit(lead, op, request, collect, &into, error);
}

bool paging_read_feed(Lead *lead, const FeedRead *from, Visit visit, void *data, GError **error)
{
    TeamView team;
    if (!lead_get_team(lead, &team, error))
        return false;
    FeedRead next = *from;
    for (bool more = true; more;) {
        g_autoptr(Arena) arena = arena_new();
        Feed feed;
        if (!call_feed_read(lead->client, &next, &feed, arena, error) || !visit(data, &feed, error))
            return false;
        next.after = feed.cursor;
        more = feed.more || (next.wait && !feed.ended);
    }
    return true;
}
