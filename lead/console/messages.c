/* The tab of messages, with their receipts. */
#include "base/text.h"
#include "lead/console/internal.h"
#include "lead/render/records.h"
#include "schemas/names.h"

static const GridColumn COLUMNS[] = {
    {"SENT", .min_area_width = 60}, {"FROM", .max_width = 24}, {"TO", .max_width = 24},
    {.title = "RECEIPT"},           {.title = "TEXT"},         {0},
};

static const Style RECEIPT_STYLES[] = {
    [RECEIPT_STORED] = STYLE_WARNING,
    [RECEIPT_DELIVERED] = STYLE_ACTIVE,
    [RECEIPT_READ] = STYLE_GOOD,
    [RECEIPT_BOUNCED] = STYLE_BAD,
};

static bool message_matches(const void *item, const char *query)
{
    const Message *message = item;
    return text_matches_query(message->text, query) || text_matches_query(message->summary, query) ||
           text_matches_query(message->from, query) || text_matches_query(message->to, query) ||
           text_matches_query(enum_name(&RECEIPT_TYPE, message->state), query);
}

static int64_t count_rows(const Console *console)
{
    return row_cache_count(console->team->messages);
}

static const Message *selected_message(const Console *console)
{
    RowCache *messages = console->team->messages;
    return row_cache_get(messages, row_cache_id(messages, console->tabs[TAB_MESSAGES].cursor.row));
}

static void filter_rows(Console *console)
{
    row_cache_search(console->team->messages, console->tabs[TAB_MESSAGES].query, message_matches);
    console->tabs[TAB_MESSAGES].selected = 0;
}

static bool is_unread(const Message *message)
{
    return g_strcmp0(message->to, LEAD_NAME) == 0 && message->state < RECEIPT_READ;
}

static void fill_rows(Console *console, Grid *grid, int64_t first, int64_t end)
{
    RowCache *messages = console->team->messages;
    grid->columns = COLUMNS;
    for (int64_t row = first; row < end; row++) {
        const Message *message = row_cache_get(messages, row_cache_id(messages, row));
        if (!message) {
            grid_end_row(grid, STYLE_PLAIN, NULL, NULL);
            continue;
        }
        grid_add(grid, STYLE_FAINT, arena_take(grid->arena, moment_describe(message->sent_at)));
        grid_add(grid, STYLE_PLAIN, message->from);
        grid_add(grid, STYLE_PLAIN, message->to);
        grid_add(grid, RECEIPT_STYLES[message->state], enum_name(&RECEIPT_TYPE, message->state));
        grid_end_row(grid, is_unread(message) ? STYLE_STRONG : STYLE_PLAIN,
                     message->summary ? message->summary : message->text,
                     message->reason || !text_is_empty(message->text) ? message->reason
                                                                      : message_kind(message));
    }
}

static void add_message(Document *document, const Message *message)
{
    g_autofree char *moment = moment_describe(message->sent_at);
    g_autofree char *receipt =
        g_strdup_printf("%s; sent at %s", enum_name(&RECEIPT_TYPE, message->state), moment);
    document_add_field(document, "Receipt", RECEIPT_STYLES[message->state], receipt);
    document_add_field(document, "Because", STYLE_PLAIN, message->reason);
    document_add_field(document, "Type", STYLE_PLAIN, message_kind(message));
    document_add_field(document, "Answer", STYLE_PLAIN,
                       !message->approve.set    ? NULL
                       : message->approve.value ? "yes"
                                                : "no");
    document_add_field(document, "Summary", STYLE_PLAIN, message->summary);
    document_add(document, document_quote_mark(), STYLE_PLAIN, message->text);
}

static const char *update_detail(Console *console, Arena *arena)
{
    Tab *tab = &console->tabs[TAB_MESSAGES];
    if (!tab->selected && !console->is_zoomed)
        tab->cursor.row = MAX(count_rows(console) - 1, 0);
    const Message *message = selected_message(console);
    if (message ? message->id != tab->detail_id || message->state != console->details.receipt
                : tab->detail_id) {
        document_clear(tab->document, message && message->id == tab->detail_id);
        tab->detail_id = message ? message->id : 0;
    }
    if (!message)
        return count_rows(console) ? "Message" : NULL;
    if (document_is_empty(tab->document))
        add_message(tab->document, message);
    console->details.receipt = message->state;
    return arena_printf(arena, "Message %" PRId64 " from %s to %s", message->id, message->from, message->to);
}

static void mark_read(Console *console, const Message *message)
{
    int64_t id = message ? message->id : 0;
    if (message && is_unread(message))
        client_send(console->team->client, OP_MESSAGE_MARK, &(MessageMark){{&id, 1, 1}, RECEIPT_READ}, NULL,
                    NULL);
}

static void open_message(Console *console)
{
    mark_read(console, selected_message(console));
    console->is_zoomed = !console->is_zoomed;
}

static void reply(Console *console)
{
    const Message *message = selected_message(console);
    mark_read(console, message);
    if (message && (members_select(console, message->from) || members_select(console, message->to)))
        compose_begin(console);
}

const TabKind MESSAGES_TAB = {
    .title = "Messages",
    .if_empty = "No messages yet.",
    .bindings =
        (const Binding[]){
            {{PRESS_ENTER, 'o'},
             "Enter",
             "read",
             "Open the message, and mark it as read if it is for you",
             open_message},
            {{'m'}, "m", "reply", "Write to its sender", reply},
            {.label = NULL},
        },
    .rows = count_rows,
    .fill_rows = fill_rows,
    .update_detail = update_detail,
    .filter_rows = filter_rows,
};
