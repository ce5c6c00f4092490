/* The console's Backlog tab, which lists the items of the repository's backlog. */
#include "lead/render/backlog.h"

#include "client/model/live_list.h"
#include "lead/console/internal.h"
#include "lead/ops/backlog/items.h"
#include "schemas/codec/fields.h"

struct BacklogWatch {
    ListItems request;
    LiveList *list;
    BacklogItemList items;
    Backlog backlog;
    Arena *arena; /* holds the texts of `backlog` */
    int64_t call;
    bool is_loaded;
};

static const GridColumn COLUMNS[] = {
    {"ITEM", .right = true}, {.title = "STATE"}, {"RESULT", .max_width = 40, .min_area_width = 70},
    {"COST", .right = true}, {.title = "TITLE"}, {0},
};

static int sort_rank(const BacklogItem *item)
{
    return item_needs_user(item) ? 0 : item->ended_at ? 2 : 1;
}

/* Items that need the user come first, then open items, and then ended items, the latest first. */
static int compare_items(const void *first, const void *second)
{
    const BacklogItem *one = *(const BacklogItem *const *)first, *other = *(const BacklogItem *const *)second;
    if (sort_rank(one) != sort_rank(other))
        return sort_rank(one) - sort_rank(other);
    int64_t order = one->ended_at != other->ended_at ? other->ended_at - one->ended_at : one->id - other->id;
    return (order > 0) - (order < 0);
}

static void filter_rows(Console *console)
{
    Tab *tab = &console->tabs[TAB_BACKLOG];
    g_ptr_array_set_size(tab->shown, 0);
    LIST_EACH (item, console->backlog->items)
        if (!tab->query || text_matches_query(item->spec.title, tab->query) ||
            text_matches_query(item_standing(item, &(Style){0}), tab->query))
            g_ptr_array_add(tab->shown, item);
    g_ptr_array_sort(tab->shown, compare_items);
    tab_select(console, TAB_BACKLOG, tab_find_selected(tab, 0));
}

/* Unless the user has named a team, a console that would open on an item's team opens on the backlog. */
static void on_items(void *data)
{
    Console *console = data;
    filter_rows(console);
    if (!console->backlog->is_loaded && !console->lead->team.team &&
        (!console->team || console->team->view.team.spec.backlog))
        console_show(console, TAB_BACKLOG);
    console->backlog->is_loaded = true;
    terminal_redraw(console->terminal);
}

static void on_backlog(void *data, const void *reply, G_GNUC_UNUSED const GError *error)
{
    Console *console = data;
    BacklogWatch *watch = console->backlog;
    if (!reply)
        return;
    arena_free(watch->arena);
    watch->arena = arena_new();
    watch->backlog = *(const Backlog *)reply;
    record_detach(&BACKLOG_TYPE, &watch->backlog, watch->arena);
    live_list_refresh(watch->list);
    BacklogGet next = {watch->request.repository, some(watch->backlog.revision)};
    watch->call = client_send(console->client, OP_BACKLOG_GET, &next, on_backlog, console);
}

void backlog_watch_begin(Console *console)
{
    const char *repository = backlog_repository(console->lead, NULL);
    BacklogWatch *watch = console->backlog = g_new(BacklogWatch, 1);
    *watch = (BacklogWatch){{repository, .brief = true}, .arena = arena_new()};
    if (!repository)
        return;
    watch->list =
        live_list_new(console->client, OP_LIST_ITEMS, &watch->request, &watch->items, on_items, console);
    watch->call = client_send(console->client, OP_BACKLOG_GET, &(BacklogGet){.repository = repository},
                              on_backlog, console);
}

void backlog_watch_end(Console *console)
{
    BacklogWatch *watch = g_steal_pointer(&console->backlog);
    client_forget(console->client, watch->call);
    g_clear_pointer(&watch->list, live_list_free);
    arena_free(watch->arena);
    g_free(watch);
}

bool backlog_has_items(const Console *console)
{
    return console->backlog->items.len > 0;
}

int64_t backlog_count_needs(const Console *console)
{
    g_autoptr(Arena) arena = arena_new();
    int64_t count = (int64_t)backlog_notices(&console->backlog->backlog, arena).len;
    LIST_EACH (item, console->backlog->items)
        count += item_needs_user(item);
    return count;
}

static const char *summarise(const Console *console, Arena *arena)
{
    return backlog_summary(&console->backlog->backlog, console->backlog->items, arena);
}

static void fill_rows(Console *console, Grid *grid, int64_t first, int64_t end)
{
    grid->columns = COLUMNS;
    for (int64_t row = first; row < end; row++) {
        const BacklogItem *item = console->tabs[TAB_BACKLOG].shown->pdata[row];
        Style style;
        const char *standing = item_standing(item, &style);
        grid_add(grid, STYLE_PLAIN, label_number(item->id, grid->arena));
        grid_add(grid, style, standing);
        grid_add(grid, STYLE_PLAIN, item_result(item, grid->arena));
        grid_add(grid, STYLE_PLAIN, usage_describe(item->cost, item->usage.tokens, grid->arena));
        grid_end_row(grid, STYLE_PLAIN, item->spec.title, item->reason);
    }
}

static const char *update_detail(Console *console, Arena *arena)
{
    Tab *tab = &console->tabs[TAB_BACKLOG];
    const BacklogItem *item = tab_item(tab);
    TextList notices = backlog_notices(&console->backlog->backlog, arena);
    if (!item)
        return NULL;
    Document *document = tab->document;
    document_clear(document, item->id == tab->detail_id);
    tab->detail_id = item->id;
    document_add_field(document, "Why", item_needs_user(item) ? STYLE_WARNING : STYLE_PLAIN, item->reason);
    document_add_field(document, "Team", STYLE_PLAIN, item->team);
    document_add_field(document, "Commit", STYLE_PLAIN, item->commit);
    document_add_field(document, "Pull request", STYLE_PLAIN, item->pr);
    document_add_field(document, "From", STYLE_PLAIN, item->spec.source);
    LIST_EACH (notice, notices)
        document_add_field(document, "Backlog", STYLE_WARNING, *notice);
    return arena_printf(arena, "Item %" PRId64 ": %s", item->id, item->spec.title);
}

static void open_team(Console *console)
{
    const BacklogItem *item = tab_item(&console->tabs[TAB_BACKLOG]);
    LIST_EACH (view, console->directory->teams) {
        if (item && view->team.id == item->team_id) {
            console_select_team(console, view);
            return;
        }
    }
    console_notify(console, STYLE_WARNING, "This item has no team.");
}

static void run_backlog_command(Console *console, const char *verb, int64_t id)
{
    g_autofree char *number = g_strdup_printf("%" PRId64, id);
    console_act(console, (Action){.job.command = {(const char *[]){"lead", "backlog", verb, number}, 4, 4}});
}

static void on_retry(Console *console, const Prompt *prompt, G_GNUC_UNUSED const char *answer)
{
    run_backlog_command(console, "retry", prompt->id);
}

static void on_cancel(Console *console, const Prompt *prompt, G_GNUC_UNUSED const char *answer)
{
    run_backlog_command(console, "cancel", prompt->id);
}

static void confirm_for_selected_item(Console *console, Prompt prompt)
{
    const BacklogItem *item = tab_item(&console->tabs[TAB_BACKLOG]);
    if (!item)
        return;
    g_autofree char *label = g_strdup_printf("%s item %" PRId64 "? ", prompt.label, item->id);
    prompt_open(console, &(Prompt){label, .id = item->id, .yes_or_no = true, .answered = prompt.answered});
}

static void ask_to_retry(Console *console)
{
    confirm_for_selected_item(console, (Prompt){"Retry", .answered = on_retry});
}

static void ask_to_cancel(Console *console)
{
    confirm_for_selected_item(console, (Prompt){"Cancel", .answered = on_cancel});
}

static bool key_applies(const Console *console, int key)
{
    const BacklogItem *item = tab_item(&console->tabs[TAB_BACKLOG]);
    if (!item || key == PRESS_ENTER)
        return item && item->team;
    if (key == 'r')
        return item->stuck || item->state == BACKLOG_FAILED || item->state == BACKLOG_CANCELLED;
    return item->state != BACKLOG_LANDED && item->state != BACKLOG_CANCELLED;
}

const TabKind BACKLOG_TAB = {
    .title = "Backlog",
    .if_empty = "The backlog is empty.",
    .bindings =
        (const Binding[]){
            {{PRESS_ENTER, 'o'}, "Enter", "team", "Switch to the item's team", open_team},
            {{'r'}, "r", "retry", "Queue the item again, for a new team", ask_to_retry},
            {{'x'}, "x", "cancel", "Cancel the item and its team", ask_to_cancel},
            {.label = NULL},
        },
    .id_offset = offsetof(BacklogItem, id),
    .fill_rows = fill_rows,
    .update_detail = update_detail,
    .filter_rows = filter_rows,
    .key_applies = key_applies,
    .summarise = summarise,
};
