#include "client/model/pager.h"

#include "client/call.h"
#include "schemas/codec/fields.h"

struct Pager {
    Client *client;
    Op op;
    Arena *arena;
    void *request; /* for the next page */
    bool is_done;

    /* For blocking reads. */
    int64_t timeout;
    Arena *page_arena;
    void *page;
    size_t next_item;
    GError *error;

    /* For reads on the main loop. */
    int64_t call_id;
    Answered arrived;
    void *data;
};

/* The first field of a page holds its items. If the request has `after`, the second is `more` or a `cursor`.
 */
static const Field *items_field(Op op)
{
    g_assert(OPS[op].reply->fields[0].list);
    return &OPS[op].reply->fields[0];
}

void *page_item(Op op, const void *page, size_t index)
{
    AnyList items = page ? field_list(items_field(op), page) : (AnyList){0};
    return index < items.len ? field_item(items_field(op), &items, index) : NULL;
}

void *page_item_copy(Op op, const void *item, void *list, Arena *arena)
{
    const RecordType *type = items_field(op)->record;
    void *copy = memcpy(arena_push(arena, list, type->size), item, type->size);
    record_detach(type, copy, arena);
    return copy;
}

void page_copy_items(Op op, const void *page, void *list, Arena *arena)
{
    for (size_t i = 0; page_item(op, page, i); i++)
        page_item_copy(op, page_item(op, page, i), list, arena);
}

/* Moves the request's `after` past this page, and returns whether another page follows. */
static bool advance_request(Pager *pager, const void *page)
{
    if (pager->op == OP_FEED_READ) {
        const Feed *feed = page;
        FeedRead *request = pager->request;
        request->after = feed->cursor;
        return feed->more || (request->wait && !feed->ended);
    }
    const Field *items = items_field(pager->op), *more = items + 1;
    const Field *after = field_find(OPS[pager->op].request, "after", NULL);
    if (!after || field_is_absent(more, page))
        return false;
    const void *key = more->kind == KIND_ID
                          ? field_at(more, page)
                          : field_at(field_find(items->record, field_is_text(after) ? "path" : "id", NULL),
                                     page_item(pager->op, page, field_list(items, page).len - 1));
    if (field_is_text(after))
        *(const char **)field_at(after, pager->request) = arena_text(pager->arena, *(const char *const *)key);
    else
        *(int64_t *)field_at(after, pager->request) = *(const int64_t *)key;
    return true;
}

Pager *pager_new(Client *client, Op op, const void *request)
{
    Arena *arena = arena_new();
    Pager *pager = ARENA_NEW(arena, Pager);
    *pager = (Pager){client, op, arena, .request = arena_copy(arena, request, OPS[op].request->size)};
    record_detach(OPS[op].request, pager->request, arena);
    return pager;
}

void pager_free(Pager *pager)
{
    client_forget(pager->client, pager->call_id);
    g_clear_pointer(&pager->page_arena, arena_free);
    g_clear_error(&pager->error);
    arena_free(pager->arena);
}

void *pager_next_page(Pager *pager)
{
    g_assert(!pager->arrived);
    if (pager->is_done)
        return NULL;
    g_clear_pointer(&pager->page_arena, arena_free);
    pager->page_arena = arena_new();
    void *page = arena_alloc(pager->page_arena, OPS[pager->op].reply->size);
    bool was_read = client_call(pager->client, pager->op, pager->request, page, pager->timeout,
                                pager->page_arena, &pager->error);
    pager->is_done = !was_read || !advance_request(pager, page);
    pager->page = was_read ? page : NULL;
    pager->next_item = 0;
    return pager->page;
}

void *pager_next(Pager *pager)
{
    /* A page of tasks can be empty and yet have a successor, when the caller may see none of its tasks. */
    while (!page_item(pager->op, pager->page, pager->next_item))
        if (!pager_next_page(pager))
            return NULL;
    return page_item(pager->op, pager->page, pager->next_item++);
}

bool pager_check(const Pager *pager, GError **error)
{
    if (pager->error)
        g_propagate_error(error, g_error_copy(pager->error));
    return !pager->error;
}

void pager_set_timeout(Pager *pager, int64_t timeout)
{
    pager->timeout = timeout;
}

bool pager_collect(Client *client, Op op, const void *request, void *list, Arena *arena, GError **error)
{
    g_autoptr(Pager) pager = pager_new(client, op, request);
    for (const void *page; (page = pager_next_page(pager));)
        page_copy_items(op, page, list, arena);
    return pager_check(pager, error);
}

static void on_page(void *data, const void *page, const GError *error)
{
    Pager *pager = data;
    pager->is_done = !page || !advance_request(pager, page);
    if (!pager->is_done)
        pager->call_id = client_send(pager->client, pager->op, pager->request, on_page, pager);
    pager->arrived(pager->data, page, error);
}

Pager *pager_start(Client *client, Op op, const void *request, Answered arrived, void *data)
{
    Pager *pager = pager_new(client, op, request);
    pager->arrived = arrived;
    pager->data = data;
    pager->call_id = client_send(client, op, request, on_page, pager);
    return pager;
}

bool pager_is_done(const Pager *pager)
{
    return pager->is_done;
}
