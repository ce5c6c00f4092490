#include "lead/console/catalog.h"

#include "lead/console/pages.h"

typedef struct {
    Arena *arena;
    LIST_OF(const void *) items;
} Version;

struct Catalog {
    Client *client;
    Op op;
    void (*replaced)(void *data);
    void *data;
    Version shown, coming;
    int64_t call;
    bool is_outdated; /* even the version that is coming */
};

static void on_catalog_page(void *data, const void *page, G_GNUC_UNUSED const GError *error)
{
    Catalog *catalog = data;
    const Field *field = pages_items_field(catalog->op);
    Version *coming = &catalog->coming;
    AnyList items = page ? field_list(field, page) : (AnyList){0};
    for (size_t i = 0; i < items.len; i++)
        *LIST_PUSH(coming->arena, &coming->items) =
            pages_copy_item(catalog->op, field_item(field, &items, i), coming->arena);
    if (items.len && !field_is_absent(field + 1, page)) {
        int64_t last = pages_id_of(catalog->op, field_item(field, &items, items.len - 1));
        catalog->call = pages_ask(catalog->client, catalog->op, last, 0, on_catalog_page, catalog);
        return;
    }
    g_clear_pointer(&catalog->shown.arena, arena_free);
    catalog->shown = *coming;
    *coming = (Version){0};
    if (catalog->is_outdated)
        catalog_refresh(catalog);
    catalog->replaced(catalog->data);
}

Catalog *catalog_new(Client *client, Op op, void (*replaced)(void *data), void *data)
{
    Catalog *catalog = g_new(Catalog, 1);
    *catalog = (Catalog){.client = client, .op = op, .replaced = replaced, .data = data};
    return catalog;
}

void catalog_free(Catalog *catalog)
{
    client_forget(catalog->client, catalog->call);
    g_clear_pointer(&catalog->shown.arena, arena_free);
    g_clear_pointer(&catalog->coming.arena, arena_free);
    g_free(catalog);
}

void catalog_refresh(Catalog *catalog)
{
    catalog->is_outdated = catalog->coming.arena != NULL;
    if (catalog->is_outdated)
        return;
    catalog->coming.arena = arena_new();
    catalog->call = pages_ask(catalog->client, catalog->op, 0, 0, on_catalog_page, catalog);
}

bool catalog_is_loaded(const Catalog *catalog)
{
    return catalog->shown.arena != NULL;
}

size_t catalog_count(const Catalog *catalog)
{
    return catalog->shown.items.len;
}

const void *catalog_item(const Catalog *catalog, size_t index)
{
    return catalog->shown.items.items[index];
}
