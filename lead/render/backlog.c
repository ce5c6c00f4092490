#include "lead/render/backlog.h"

#include <inttypes.h>

#include "base/text.h"
#include "lead/ops/backlog/items.h"

const char *item_standing(const BacklogItem *item, Style *style)
{
    static const Style STYLES[] = {
        [BACKLOG_QUEUED] = STYLE_PLAIN, [BACKLOG_RUNNING] = STYLE_ACTIVE, [BACKLOG_LANDING] = STYLE_ACTIVE,
        [BACKLOG_LANDED] = STYLE_GOOD,  [BACKLOG_FAILED] = STYLE_BAD,     [BACKLOG_CANCELLED] = STYLE_FAINT,
    };
    *style = item->blocked || item->stuck ? STYLE_WARNING : STYLES[item->state];
    return item->blocked ? "blocked" : item->stuck ? "stuck" : enum_name(&ITEM_STATE_TYPE, item->state);
}

const char *item_result(const BacklogItem *item, Arena *arena)
{
    return item->pr || !item->commit ? item->pr : arena_printf(arena, "%.12s", item->commit);
}

const char *usage_describe(const char *cost, int64_t tokens, Arena *arena)
{
    return cost || !tokens ? cost : arena_take(arena, count_describe(tokens, "token"));
}

const char *backlog_summary(const Backlog *backlog, BacklogItemList items, Arena *arena)
{
    static const char *const STANDINGS[] = {"landed", "landing", "running", "blocked",
                                            "queued", "stuck",   "failed",  "cancelled"};
    GString *text = g_string_new(arena_take(arena, count_describe((int64_t)items.len, "item")));
    const char *separator = ":";
    for (size_t i = 0; i < G_N_ELEMENTS(STANDINGS); i++) {
        size_t count = 0;
        LIST_EACH (item, items)
            count += g_str_equal(item_standing(item, &(Style){0}), STANDINGS[i]);
        if (count)
            g_string_append_printf(text, "%s %zu %s", separator, count, STANDINGS[i]);
        separator = count ? "," : separator;
    }
    g_string_append_c(text, '.');
    if (backlog->queue.target)
        g_string_append_printf(text, " Target: %s.", backlog->queue.target);
    const char *spent = usage_describe(backlog->cost, backlog->usage.tokens, arena);
    if (spent)
        g_string_append_printf(text, " Spent: %s.", spent);
    return arena_take(arena, g_string_free(text, FALSE));
}

static void add_row(Table *table, const void *record)
{
    g_autoptr(Arena) arena = arena_new();
    const BacklogItem *item = record;
    Style style;
    const char *standing = item_standing(item, &style);
    table_id(table, item->id);
    table_cell(table, style, standing);
    table_cell(table, STYLE_PLAIN, item->spec.title);
    table_cell(table, STYLE_PLAIN, item->team);
    table_cell(table, STYLE_PLAIN, item_result(item, arena));
    table_cell(table, STYLE_PLAIN, usage_describe(item->cost, item->usage.tokens, arena));
    table_cell(table, STYLE_FAINT, item_needs_user(item) ? NULL : item->reason);
}

const RecordFormat BACKLOG_ITEM_FORMAT = {
    .type = &BACKLOG_ITEM_TYPE,
    .columns = (const Column[]){{"ITEM", .right = true},
                                {.title = "STATE"},
                                {"TITLE", .elastic = true},
                                {"TEAM", .optional = true},
                                {"RESULT", .optional = true},
                                {"COST", .right = true, .optional = true},
                                {"NOTE", .elastic = true, .optional = true},
                                {0}},
    .add_row = add_row,
};

void backlog_print(Screen *screen, const Backlog *backlog, BacklogItemList items, Arena *arena)
{
    screen_list(screen, &BACKLOG_ITEM_FORMAT, &items,
                "The backlog is empty. `lead backlog add TEXT` adds an item.");
    if (screen->json || !items.len)
        return;
    screen_put(screen, STYLE_PLAIN, "\n");
    screen_say(screen, "%s", backlog_summary(backlog, items, arena));
    TextList notices = backlog_notices(backlog, arena);
    bool needs_user = notices.len > 0;
    LIST_EACH (item, items)
        needs_user |= item_needs_user(item);
    if (needs_user)
        screen_heading(screen, "Needs you");
    LIST_EACH (notice, notices)
        screen_say(screen, "%s", *notice);
    LIST_EACH (item, items) {
        if (!item_needs_user(item))
            continue;
        screen_say(screen, "Item %" PRId64 " (%s): %s", item->id, item_standing(item, &(Style){0}),
                   item->reason ? item->reason : "no reason was given");
        screen_put(screen, STYLE_PLAIN, "  ");
        screen_say(screen, "Next: %s", item_next_command(item, arena));
    }
}
