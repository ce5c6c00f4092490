#include "lead/console/ledger.h"

#include "lead/console/pages.h"

enum {
    MOST_KEPT = 400,
    /* Wanted items this close together are fetched in one page. */
    WIDEST_GAP = 16,
};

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
    const Field *field = pages_items_field(ledger->op);
    AnyList items = page ? field_list(field, page) : (AnyList){0};
    ledger->fetch = 0;
    for (size_t i = 0; i < items.len; i++) {
        const void *item = field_item(field, &items, i);
        Slot *slot = g_hash_table_lookup(ledger->slots, &(int64_t){pages_id_of(ledger->op, item)});
        if (!slot)
            continue;
        g_clear_pointer(&slot->arena, arena_free);
        slot->arena = arena_new();
        slot->item = pages_copy_item(ledger->op, item, slot->arena);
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
        pages_ask(ledger->client, ledger->op, first->id - 1, last - first->id + 1, on_fetched, ledger);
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
    const Field *field = pages_items_field(ledger->op);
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
        ledger->search = pages_ask(ledger->client, ledger->op, ledger->searched, 0, on_searched, ledger);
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
