/* The team's messages, with their receipts. */
#include "base/text.h"
#include "lead/console/state.h"
#include "lead/render/records.h"
#include "schemas/names.h"

static const Heading HEADINGS[] = {
    {"SENT", .needs = 60}, {"FROM", .most = 24}, {"TO", .most = 24},
    {.title = "RECEIPT"},  {.title = "TEXT"},    {0},
};

static const Style RECEIPT_STYLES[] = {
    [RECEIPT_STORED] = STYLE_WARNING,
    [RECEIPT_DELIVERED] = STYLE_ACTIVE,
    [RECEIPT_READ] = STYLE_GOOD,
    [RECEIPT_BOUNCED] = STYLE_BAD,
};

bool message_matches(const void *item, const char *sought)
{
    const Message *message = item;
    return text_mentions(message->text, sought) || text_mentions(message->summary, sought) ||
           text_mentions(message->from, sought) || text_mentions(message->to, sought) ||
           text_mentions(enum_name(&RECEIPT_TYPE, message->state), sought);
}

static int64_t count_rows(const Console *console)
{
    return ledger_rows(console->board->messages);
}

static const Message *chosen(const Console *console)
{
    Ledger *messages = console->board->messages;
    return ledger_item(messages, ledger_id(messages, console->tabs[TAB_MESSAGES].cursor.row));
}

/* With nothing chosen, the cursor keeps to the newest. */
static void moved(Console *console)
{
    Tab *tab = &console->tabs[TAB_MESSAGES];
    tab->chosen = tab->cursor.row + 1 < count_rows(console) ? tab->cursor.row + 1 : 0;
}

static void sift(Console *console)
{
    ledger_search(console->board->messages, console->tabs[TAB_MESSAGES].sought);
    console->tabs[TAB_MESSAGES].chosen = 0;
}

static bool is_unread(const Message *message)
{
    return g_strcmp0(message->to, LEAD_NAME) == 0 && message->state < RECEIPT_READ;
}

static void fill(Console *console, Grid *grid, int64_t first, int64_t end)
{
    Ledger *messages = console->board->messages;
    grid->headings = HEADINGS;
    for (int64_t row = first; row < end; row++) {
        const Message *message = ledger_item(messages, ledger_id(messages, row));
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

static void add_letter(Document *document, const Message *message)
{
    g_autofree char *moment = moment_describe(message->sent_at);
    g_autofree char *receipt =
        g_strdup_printf("%s; sent at %s", enum_name(&RECEIPT_TYPE, message->state), moment);
    document_fact(document, "Receipt", RECEIPT_STYLES[message->state], receipt);
    document_fact(document, "Because", STYLE_PLAIN, message->reason);
    document_fact(document, "Type", STYLE_PLAIN, message_kind(message));
    document_fact(document, "Answer", STYLE_PLAIN,
                  !message->approve.set    ? NULL
                  : message->approve.value ? "yes"
                                           : "no");
    document_fact(document, "Summary", STYLE_PLAIN, message->summary);
    document_add(document, document_quote_mark(), STYLE_PLAIN, message->text);
}

static const char *describe(Console *console, Arena *arena)
{
    Tab *tab = &console->tabs[TAB_MESSAGES];
    if (!tab->chosen && !console->zoomed)
        tab->cursor.row = MAX(count_rows(console) - 1, 0);
    const Message *message = chosen(console);
    if (message ? message->id != tab->described || message->state != console->board->receipt
                : tab->described) {
        document_clear(tab->document, message && message->id == tab->described);
        tab->described = message ? message->id : 0;
    }
    if (!message)
        return count_rows(console) ? "Message" : NULL;
    if (document_is_empty(tab->document))
        add_letter(tab->document, message);
    console->board->receipt = message->state;
    return arena_printf(arena, "Message %" PRId64 " from %s to %s", message->id, message->from, message->to);
}

static void mark_read(Console *console, const Message *message)
{
    int64_t id = message ? message->id : 0;
    if (message && is_unread(message))
        client_send(console->board->client, OP_MESSAGE_MARK, &(MessageMark){{&id, 1, 1}, RECEIPT_READ}, NULL,
                    NULL);
}

static void open_message(Console *console)
{
    mark_read(console, chosen(console));
    console->zoomed = !console->zoomed;
}

static void reply(Console *console)
{
    const Message *message = chosen(console);
    mark_read(console, message);
    if (message && (members_choose(console, message->from) || members_choose(console, message->to)))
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
             "Open the message, which marks one to you as read",
             open_message},
            {{'m'}, "m", "reply", "Write to its sender", reply},
            {.label = NULL},
        },
    .rows = count_rows,
    .fill = fill,
    .describe = describe,
    .sift = sift,
    .moved = moved,
};
