#include "broker/rules/core/inbox.h"

#define PAGE_KEY(ctx, recipient, position)                                                                   \
    SHORT_KEY((ctx)->team->id, TABLE_INBOXES, recipient, (position) / INBOX_PAGE_PLACES)

static InboxPage *page_at(Context *ctx, int64_t recipient, int64_t position, IfAbsent if_absent)
{
    return record_load(ctx, PAGE_KEY(ctx, recipient, position), &INBOX_PAGE_TYPE, if_absent);
}

static int64_t id_at(const InboxPage *page, int64_t position)
{
    size_t place = (size_t)position % INBOX_PAGE_PLACES;
    return page && place < page->ids.len ? page->ids.items[place] : 0;
}

static int64_t bit_for(int64_t position)
{
    return INT64_C(1) << (uint64_t)position % INBOX_PAGE_PLACES;
}

Message *message_get(Context *ctx, int64_t id)
{
    Message *message = &message_row(ctx, id, ABSENT_IS_DAMAGE)->message;
    if (!message->position || message->state >= RECEIPT_READ)
        return message;
    const InboxPage *page = page_at(ctx, message->recipient, message->position, ABSENT_IS_NULL);
    if (!id_at(page, message->position))
        message->state = RECEIPT_READ;
    else if (page->delivered & bit_for(message->position))
        message->state = RECEIPT_DELIVERED;
    return message;
}

/* Returns the first position of the next page that exists, or INT64_MAX. */
static int64_t skip_to_next_page(Context *ctx, int64_t recipient, int64_t position)
{
    Key pages = TEAM_KEY(ctx, TABLE_INBOXES, recipient);
    Scan scan = scan_after(pages, key_with_number(pages, position / INBOX_PAGE_PLACES));
    return scan_next(ctx->store, &scan) ? key_last_number(&scan.key) * INBOX_PAGE_PLACES : INT64_MAX;
}

Message *inbox_next(Context *ctx, int64_t recipient, int64_t after)
{
    const Mailbox *mailbox = mailbox_get(ctx, recipient);
    if (!mailbox->unread || after >= mailbox->position)
        return NULL;
    for (int64_t position = after + 1; position <= mailbox->position;) {
        const InboxPage *page = page_at(ctx, recipient, position, ABSENT_IS_NULL);
        if (!page) {
            position = skip_to_next_page(ctx, recipient, position);
            continue;
        }
        do {
            if (id_at(page, position))
                return message_get(ctx, id_at(page, position));
        } while (++position % INBOX_PAGE_PLACES);
    }
    return NULL;
}

int64_t inbox_find_near(Context *ctx, int64_t recipient, int64_t id, int64_t near)
{
    const InboxPage *page = page_at(ctx, recipient, near, ABSENT_IS_NULL);
    for (int64_t tried = 0; id && tried < INBOX_PAGE_PLACES; tried++)
        if (id_at(page, near + tried) == id)
            return near - near % INBOX_PAGE_PLACES + (near + tried) % INBOX_PAGE_PLACES;
    return 0;
}

void inbox_page_add(InboxPage *page, const Message *message, Arena *arena)
{
    size_t place = (size_t)message->position % INBOX_PAGE_PLACES;
    while (page->ids.len <= place)
        LIST_PUSH(arena, &page->ids);
    page->ids.items[place] = message->id;
    page->delivered |= message->state == RECEIPT_DELIVERED ? bit_for(message->position) : 0;
    page->direct |= message->type == MAIL_MESSAGE ? bit_for(message->position) : 0;
}

void inbox_add(Context *ctx, Message *message)
{
    Mailbox *mailbox = mailbox_get(ctx, message->recipient);
    message->position = ++mailbox->position;
    mailbox->unread++;
    mailbox->direct += message->type == MAIL_MESSAGE;
    InboxPage *page = page_at(ctx, message->recipient, message->position, ABSENT_IS_ZEROED);
    /* A new page is stored at once, so that a scan in this command finds it. */
    if (!page->ids.len)
        row_put(ctx->store, PAGE_KEY(ctx, message->recipient, message->position), &INBOX_PAGE_TYPE, page,
                true);
    inbox_page_add(page, message, ctx->arena);
    record_changed(ctx, message);
    record_changed(ctx, mailbox);
    record_changed(ctx, page);
}

static bool is_used_up(const InboxPage *page)
{
    for (size_t left = page->ids.len; left > 0; left--)
        if (page->ids.items[left - 1])
            return false;
    return page->ids.len == INBOX_PAGE_PLACES;
}

bool inbox_mark(Context *ctx, int64_t recipient, int64_t position, Receipt state)
{
    InboxPage *page = page_at(ctx, recipient, position, ABSENT_IS_DAMAGE);
    int64_t bit = bit_for(position);
    assert_consistent(ctx, id_at(page, position));
    if (state == RECEIPT_DELIVERED && (page->delivered & bit))
        return false;
    page->delivered |= bit;
    if (state != RECEIPT_DELIVERED) {
        Mailbox *mailbox = mailbox_get(ctx, recipient);
        mailbox->unread--;
        mailbox->direct -= (page->direct & bit) != 0;
        assert_consistent(ctx, mailbox->direct >= 0 && mailbox->direct <= mailbox->unread);
        record_changed(ctx, mailbox);
        page->ids.items[position % INBOX_PAGE_PLACES] = 0;
    }
    (is_used_up(page) ? record_remove : record_changed)(ctx, page);
    return true;
}
