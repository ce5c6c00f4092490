#include "client/model/live_list.h"

#include <string.h>

#include "client/model/pager.h"

struct LiveList {
    Client *client;
    Op op;
    const void *request;
    void *list;
    void (*replaced)(void *data);
    void *data;
    Arena *arena; /* holds the items of `list` */

    Pager *pager; /* NULL unless a read is under way */
    AnyList next;
    Arena *next_arena;
    bool refresh_is_queued;
};

static void on_page(void *data, const void *page, const GError *error)
{
    LiveList *live = data;
    page_copy_items(live->op, page, &live->next, live->next_arena);
    if (!pager_is_done(live->pager))
        return;
    g_clear_pointer(&live->pager, pager_free);
    if (!error) {
        arena_free(live->arena);
        live->arena = g_steal_pointer(&live->next_arena);
        memcpy(live->list, &live->next, sizeof live->next);
    }
    if (live->refresh_is_queued)
        live_list_refresh(live);
    live->replaced(live->data);
}

LiveList *live_list_new(Client *client, Op op, const void *request, void *list, void (*replaced)(void *data),
                        void *data)
{
    LiveList *live = g_new(LiveList, 1);
    *live = (LiveList){client, op, request, list, replaced, .data = data};
    return live;
}

void live_list_free(LiveList *live)
{
    g_clear_pointer(&live->pager, pager_free);
    arena_free(live->arena);
    arena_free(live->next_arena);
    g_free(live);
}

void live_list_refresh(LiveList *live)
{
    live->refresh_is_queued = live->pager != NULL;
    if (live->refresh_is_queued)
        return;
    arena_free(live->next_arena);
    live->next_arena = arena_new();
    live->next = (AnyList){0};
    live->pager = pager_start(live->client, live->op, live->request, on_page, live);
}
