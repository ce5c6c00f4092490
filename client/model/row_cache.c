#include "client/model/row_cache.h"

#include "client/model/pager.h"

enum {
    MAX_CACHED_ROWS = 400,
    /* Wanted items that are at most this far apart are fetched in one page. */
    MAX_FETCH_GAP = 16,
};

typedef struct {
    int64_t id;
    int64_t version; /* the cache's version when the item was requested */
    int64_t frame;   /* the last frame that asked for the item */
    Arena *arena;
    const void *item;
} Slot;

struct RowCache {
    Client *client;
    Op op;
    void (*fetched)(void *data);
    void *data;
    GHashTable *slots; /* by id */
    int64_t total, version, frame;
    int64_t fetch_call, fetch_version;

    char *query;
    RowMatches matches;
    GArray *matching_ids; /* of int64_t */
    Pager *search;
    int64_t last_searched_id;
};

typedef union {
    ListTasks tasks;
    ListMessages messages;
} PageRequest;

/* Only a request for tasks can limit the count; 0 asks for a full page. */
static PageRequest page_request(const RowCache *cache, int64_t after, int64_t count)
{
    return cache->op == OP_LIST_TASKS ? (PageRequest){.tasks = {after, .count = count, .brief = true}}
                                      : (PageRequest){.messages = {after}};
}

static int64_t item_id(const RowCache *cache, const void *item)
{
    return cache->op == OP_LIST_TASKS ? ((const Task *)item)->identity.id : ((const Message *)item)->id;
}

static void slot_free(void *slot)
{
    arena_free(((Slot *)slot)->arena);
    g_free(slot);
}

RowCache *row_cache_new(Client *client, Op op, void (*fetched)(void *data), void *data)
{
    g_assert(op == OP_LIST_TASKS || op == OP_LIST_MESSAGES);
    RowCache *cache = g_new(RowCache, 1);
    *cache = (RowCache){.client = client, .op = op, .fetched = fetched, .data = data};
    cache->slots = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, slot_free);
    cache->matching_ids = g_array_new(FALSE, FALSE, sizeof(int64_t));
    return cache;
}

void row_cache_free(RowCache *cache)
{
    client_forget(cache->client, cache->fetch_call);
    row_cache_search(cache, NULL, NULL);
    g_hash_table_destroy(cache->slots);
    g_array_unref(cache->matching_ids);
    g_free(cache);
}

const void *row_cache_get(RowCache *cache, int64_t id)
{
    if (id < 1 || id > cache->total)
        return NULL;
    Slot *slot = g_hash_table_lookup(cache->slots, &id);
    if (!slot) {
        slot = g_new0(Slot, 1);
        slot->id = id;
        g_hash_table_insert(cache->slots, &slot->id, slot);
    }
    slot->frame = cache->frame;
    return slot->item;
}

static void fetch_next(RowCache *cache);

static void on_fetched(void *data, const void *page, G_GNUC_UNUSED const GError *error)
{
    RowCache *cache = data;
    cache->fetch_call = 0;
    if (!page_item(cache->op, page, 0))
        return;
    const void *item;
    for (size_t i = 0; (item = page_item(cache->op, page, i)); i++) {
        Slot *slot = g_hash_table_lookup(cache->slots, &(int64_t){item_id(cache, item)});
        if (!slot)
            continue;
        arena_free(slot->arena);
        slot->arena = arena_new();
        slot->item = page_item_copy(cache->op, item, &(AnyList){0}, slot->arena);
        slot->version = cache->fetch_version;
    }
    fetch_next(cache);
    cache->fetched(cache->data);
}

/* A row is fetched only if it is outdated and the last finished frame asked for it. */
static bool needs_fetching(const RowCache *cache, const Slot *slot)
{
    return slot && slot->frame == cache->frame - 1 && slot->version < cache->version;
}

/* The most outdated row is fetched first, so that every row gets its turn while the team keeps changing. */
static void fetch_next(RowCache *cache)
{
    const Slot *stalest = NULL;
    GHashTableIter slots;
    g_hash_table_iter_init(&slots, cache->slots);
    for (const Slot *slot; g_hash_table_iter_next(&slots, NULL, (void **)&slot);)
        if (needs_fetching(cache, slot) && (!stalest || slot->version < stalest->version ||
                                            (slot->version == stalest->version && slot->id < stalest->id)))
            stalest = slot;
    if (!stalest || cache->fetch_call)
        return;
    int64_t last_id = stalest->id;
    for (int64_t id = last_id + 1; id <= last_id + MAX_FETCH_GAP; id++)
        if (needs_fetching(cache, g_hash_table_lookup(cache->slots, &id)))
            last_id = id;
    PageRequest request = page_request(cache, stalest->id - 1, last_id - stalest->id + 1);
    cache->fetch_version = cache->version;
    cache->fetch_call = client_send(cache->client, cache->op, &request, on_fetched, cache);
}

static gboolean is_off_screen(G_GNUC_UNUSED void *id, void *slot, void *cache)
{
    return ((Slot *)slot)->frame != ((RowCache *)cache)->frame;
}

void row_cache_end_frame(RowCache *cache)
{
    if (g_hash_table_size(cache->slots) > MAX_CACHED_ROWS)
        g_hash_table_foreach_remove(cache->slots, is_off_screen, cache);
    cache->frame++;
    fetch_next(cache);
}

static void search_new_items(RowCache *cache);

static void on_searched(void *data, const void *page, G_GNUC_UNUSED const GError *error)
{
    RowCache *cache = data;
    const void *item;
    for (size_t i = 0; (item = page_item(cache->op, page, i)); i++) {
        cache->last_searched_id = item_id(cache, item);
        if (cache->matches(item, cache->query))
            g_array_append_val(cache->matching_ids, cache->last_searched_id);
    }
    if (pager_is_done(cache->search))
        g_clear_pointer(&cache->search, pager_free);
    /* Items may have been added while the last page was on its way. */
    if (page_item(cache->op, page, 0))
        search_new_items(cache);
    cache->fetched(cache->data);
}

static void search_new_items(RowCache *cache)
{
    PageRequest request = page_request(cache, cache->last_searched_id, 0);
    if (cache->query && !cache->search && cache->last_searched_id < cache->total)
        cache->search = pager_start(cache->client, cache->op, &request, on_searched, cache);
}

void row_cache_invalidate(RowCache *cache, int64_t total)
{
    cache->total = total;
    cache->version++;
    search_new_items(cache);
}

void row_cache_search(RowCache *cache, const char *query, RowMatches matches)
{
    g_clear_pointer(&cache->search, pager_free);
    g_array_set_size(cache->matching_ids, 0);
    g_free(cache->query);
    cache->query = g_strdup(query);
    cache->matches = matches;
    cache->last_searched_id = 0;
    search_new_items(cache);
}

bool row_cache_is_searching(const RowCache *cache)
{
    return cache->search != NULL;
}

int64_t row_cache_count(const RowCache *cache)
{
    return cache->query ? cache->matching_ids->len : cache->total;
}

int64_t row_cache_id(const RowCache *cache, int64_t row)
{
    if (row < 0 || row >= row_cache_count(cache))
        return 0;
    return cache->query ? g_array_index(cache->matching_ids, int64_t, row) : row + 1;
}
