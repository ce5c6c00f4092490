#include "lead/console/lists.h"

#include <string.h>

#include "schemas/codec/fields.h"

enum {
    MOST_KEPT = 400,
    /* Wanted items this close together are fetched in one page. */
    WIDEST_GAP = 16,
};

/* A page's first field is its items. */
static const Field *items_field(Op op)
{
    return &OPS[op].reply->fields[0];
}

static int64_t id_of(Op op, const void *item)
{
    return *(const int64_t *)field_at(field_find(items_field(op)->record, "id", NULL), item);
}

static void *copy_of(Op op, const void *item, Arena *arena)
{
    const RecordType *type = items_field(op)->record;
    void *copy = memcpy(arena_alloc(arena, type->size), item, type->size);
    record_detach(type, copy, arena);
    return copy;
}

static int64_t ask_page(Client *client, Op op, int64_t after, int64_t count, Answered answered, void *data)
{
    if (op == OP_LIST_TASKS)
        return client_send(client, op, &(ListTasks){after, .count = count, .brief = true}, answered, data);
    g_autofree void *request = g_malloc0(OPS[op].request->size);
    *(int64_t *)field_at(field_find(OPS[op].request, "after", NULL), request) = after;
    return client_send(client, op, request, answered, data);
}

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
    const Field *field = items_field(catalog->op);
    Version *coming = &catalog->coming;
    AnyList items = page ? field_list(field, page) : (AnyList){0};
    for (size_t i = 0; i < items.len; i++)
        *LIST_PUSH(coming->arena, &coming->items) =
            copy_of(catalog->op, field_item(field, &items, i), coming->arena);
    if (items.len && !field_is_absent(field + 1, page)) {
        int64_t last = id_of(catalog->op, field_item(field, &items, items.len - 1));
        catalog->call = ask_page(catalog->client, catalog->op, last, 0, on_catalog_page, catalog);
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
    catalog->call = ask_page(catalog->client, catalog->op, 0, 0, on_catalog_page, catalog);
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

typedef struct {
    int64_t id;
    int64_t edition; /* the ledger's, when the item was asked for */
    int64_t drawing; /* the last that wanted it */
    Arena *arena;
    const void *item;
} Slot;

struct Ledger {
    Client *client;
    Op op;
    Matches matches;
    Terminal *terminal;
    GHashTable *slots;
    int64_t total, edition, drawing;
    int64_t fetch, fetched_edition;
    char *sought;
    GArray *found;
    int64_t search, searched; /* the call, and the last id that it has read */
};

static void slot_free(void *data)
{
    Slot *slot = data;
    g_clear_pointer(&slot->arena, arena_free);
    g_free(slot);
}

Ledger *ledger_new(Client *client, Op op, Matches matches, Terminal *terminal)
{
    Ledger *ledger = g_new(Ledger, 1);
    *ledger = (Ledger){client,
                       op,
                       matches,
                       terminal,
                       .slots = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, slot_free),
                       .found = g_array_new(FALSE, FALSE, sizeof(int64_t))};
    return ledger;
}

void ledger_free(Ledger *ledger)
{
    client_forget(ledger->client, ledger->fetch);
    client_forget(ledger->client, ledger->search);
    g_hash_table_destroy(ledger->slots);
    g_array_unref(ledger->found);
    g_free(ledger->sought);
    g_free(ledger);
}

const void *ledger_item(Ledger *ledger, int64_t id)
{
    if (id < 1 || id > ledger->total)
        return NULL;
    Slot *slot = g_hash_table_lookup(ledger->slots, &id);
    if (!slot) {
        slot = g_new0(Slot, 1);
        slot->id = id;
        g_hash_table_insert(ledger->slots, &slot->id, slot);
    }
    slot->drawing = ledger->drawing;
    return slot->item;
}

static void fetch_next(Ledger *ledger);

static void on_fetched(void *data, const void *page, G_GNUC_UNUSED const GError *error)
{
    Ledger *ledger = data;
    const Field *field = items_field(ledger->op);
    AnyList items = page ? field_list(field, page) : (AnyList){0};
    ledger->fetch = 0;
    for (size_t i = 0; i < items.len; i++) {
        const void *item = field_item(field, &items, i);
        Slot *slot = g_hash_table_lookup(ledger->slots, &(int64_t){id_of(ledger->op, item)});
        if (!slot)
            continue;
        g_clear_pointer(&slot->arena, arena_free);
        slot->arena = arena_new();
        slot->item = copy_of(ledger->op, item, slot->arena);
        slot->edition = ledger->fetched_edition;
    }
    if (!items.len)
        return;
    fetch_next(ledger);
    terminal_touch(ledger->terminal);
}

static bool needs_fetching(const Ledger *ledger, const Slot *slot)
{
    return slot && slot->drawing == ledger->drawing - 1 && slot->edition < ledger->edition;
}

/* The most outdated goes first, so that a busy team starves no row. */
static void fetch_next(Ledger *ledger)
{
    const Slot *first = NULL;
    GHashTableIter slots;
    g_hash_table_iter_init(&slots, ledger->slots);
    for (const Slot *slot; g_hash_table_iter_next(&slots, NULL, (void **)&slot);)
        if (needs_fetching(ledger, slot) && (!first || slot->edition < first->edition ||
                                             (slot->edition == first->edition && slot->id < first->id)))
            first = slot;
    if (!first || ledger->fetch)
        return;
    int64_t last = first->id;
    for (int64_t id = last + 1; id <= last + WIDEST_GAP; id++)
        if (needs_fetching(ledger, g_hash_table_lookup(ledger->slots, &id)))
            last = id;
    ledger->fetched_edition = ledger->edition;
    ledger->fetch =
        ask_page(ledger->client, ledger->op, first->id - 1, last - first->id + 1, on_fetched, ledger);
}

static gboolean is_unwanted(G_GNUC_UNUSED void *id, void *slot, void *ledger)
{
    return ((Slot *)slot)->drawing != ((Ledger *)ledger)->drawing;
}

void ledger_settle(Ledger *ledger)
{
    if (g_hash_table_size(ledger->slots) > MOST_KEPT)
        g_hash_table_foreach_remove(ledger->slots, is_unwanted, ledger);
    ledger->drawing++;
    fetch_next(ledger);
}

static void search_on(Ledger *ledger);

static void on_searched(void *data, const void *page, G_GNUC_UNUSED const GError *error)
{
    Ledger *ledger = data;
    const Field *field = items_field(ledger->op);
    AnyList items = page ? field_list(field, page) : (AnyList){0};
    ledger->search = 0;
    for (size_t i = 0; i < items.len; i++) {
        ledger->searched++;
        if (ledger->matches(field_item(field, &items, i), ledger->sought))
            g_array_append_val(ledger->found, ledger->searched);
    }
    if (items.len)
        search_on(ledger);
    terminal_touch(ledger->terminal);
}

static void search_on(Ledger *ledger)
{
    if (ledger->sought && !ledger->search && ledger->searched < ledger->total)
        ledger->search = ask_page(ledger->client, ledger->op, ledger->searched, 0, on_searched, ledger);
}

void ledger_refresh(Ledger *ledger, int64_t total)
{
    ledger->total = total;
    ledger->edition++;
    search_on(ledger);
}

void ledger_search(Ledger *ledger, const char *sought)
{
    client_forget(ledger->client, ledger->search);
    ledger->search = ledger->searched = 0;
    g_array_set_size(ledger->found, 0);
    g_free(ledger->sought);
    ledger->sought = g_strdup(sought);
    search_on(ledger);
}

bool ledger_is_searching(const Ledger *ledger)
{
    return ledger->search != 0;
}

int64_t ledger_rows(const Ledger *ledger)
{
    return ledger->sought ? ledger->found->len : ledger->total;
}

int64_t ledger_id(const Ledger *ledger, int64_t row)
{
    if (row < 0 || row >= ledger_rows(ledger))
        return 0;
    return ledger->sought ? g_array_index(ledger->found, int64_t, row) : row + 1;
}
