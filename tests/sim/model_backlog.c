/* What the commands of a backlog ask for, often on stale knowledge. */
#include "tests/sim/chance.h"
#include "tests/sim/models.h"
#include "tests/sim/network.h"

enum {
    MOST_ITEMS = 8,
    MOST_WAITS = 4,
};

static const char *any_source(World *world)
{
    return arena_printf(world->arena, "step-%" PRId64, between(world, 1, MOST_ITEMS));
}

static void add_items(Actor *actor)
{
    World *world = actor->world;
    ItemAdd add = {.repository = SIMULATED_REPOSITORY, .label = percent(world, 10) ? "squad" : NULL};
    for (int64_t count = between(world, 1, 3); count; count--) {
        NewItem *item = LIST_PUSH(world->arena, &add.items);
        item->spec = (ItemSpec){.title = new_text(world), .issue = {percent(world, 30), 1}};
        bool has_room = world->known->items.len < MOST_ITEMS;
        item->spec.source = has_room && percent(world, 20) ? NULL : any_source(world);
        while (percent(world, 30))
            *LIST_PUSH(world->arena, &item->needs) = any_source(world);
    }
    ask(actor, 0, OP_ITEM_ADD, &add, NULL);
}

static void update_item(Actor *actor, const BacklogItem *item)
{
    World *world = actor->world;
    ItemUpdate update = {.repository = SIMULATED_REPOSITORY, .id = item->id, .reported = percent(world, 30)};
    update.revision = (Maybe){percent(world, 60), item->revision};
    if (item->state == BACKLOG_LANDING && percent(world, 60))
        update.work = (ItemWork){"result", "start", percent(world, 50) ? new_text(world) : NULL};
    else if (item->state == BACKLOG_FAILED || item->state == BACKLOG_CANCELLED)
        update.state = BACKLOG_QUEUED;
    else if (item->state == BACKLOG_LANDING || percent(world, 25))
        update.state = (ItemState)between(world, BACKLOG_QUEUED, BACKLOG_CANCELLED);
    update.changed_nothing = percent(world, 30);
    update.commit = "landed";
    ask(actor, 0, OP_ITEM_UPDATE, &update, NULL);
}

static void update_backlog(Actor *actor)
{
    World *world = actor->world;
    MergeQueue queue = {.version = world->known->backlog.queue.version, .target = new_text(world)};
    BacklogUpdate update = {SIMULATED_REPOSITORY, percent(world, 70) ? &queue : NULL,
                            ONE_OF(world, const char *, NULL, NULL, NULL, "", "3000tok", "much"),
                            percent(world, 20)};
    ask(actor, 0, OP_BACKLOG_UPDATE, &update, NULL);
}

void backlog_manage(Actor *actor)
{
    World *world = actor->world;
    BacklogItemList items = world->known->items;
    if (!items.len || percent(world, 15))
        add_items(actor);
    else if (percent(world, 60))
        update_item(actor, &items.items[between(world, 0, (int64_t)items.len - 1)]);
    else if (percent(world, 40))
        update_backlog(actor);
    else if (percent(world, 30))
        ask(actor, 0, OP_LIST_ITEMS, &(ListItems){SIMULATED_REPOSITORY, .open = percent(world, 50)}, NULL);
    else if (percent(world, 30))
        ask(actor, 0, OP_ITEM_GET, &(ItemGet){SIMULATED_REPOSITORY, between(world, 1, MOST_ITEMS)}, NULL);
    else if (actor_open_calls(actor, true) < MOST_WAITS)
        ask(actor, 0, OP_BACKLOG_GET,
            &(BacklogGet){SIMULATED_REPOSITORY, some(world->known->backlog.revision)}, NULL);
}

void backlog_link_team(World *world, TeamCreate *create)
{
    if (!world->known->items.len || percent(world, 25))
        return;
    create->spec.backlog = text_hash(SIMULATED_REPOSITORY);
    create->spec.item = percent(world, 15) ? 0 : between(world, 1, MOST_ITEMS);
    LIST_EACH (item, world->known->items)
        if (create->spec.item && item->state == BACKLOG_QUEUED && percent(world, 60))
            create->spec.item = item->id;
}
