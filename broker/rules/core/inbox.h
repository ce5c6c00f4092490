/*
 * Where each message stands. A message's own row is written when it is sent, and again only if it was held
 * or bounces. Its receipts are marks in its recipient's inbox, which is kept in pages of INBOX_PAGE_PLACES
 * places. A message that had a place and is no longer there has been read.
 */
#pragma once

#include "broker/rules/core/records.h"

enum {
    /* This is part of the store's format. */
    INBOX_PAGE_PLACES = 32,
};

/* Returns the message with its current state. */
Message *message_get(Context *ctx, int64_t id);

/* Returns the first unread message whose position is above `after`, or NULL. */
Message *inbox_next(Context *ctx, int64_t recipient, int64_t after);
/* Messages may be added and removed during the walk. */
#define INBOX_EACH(message, ctx, recipient)                                                                  \
    for (Message * (message) = inbox_next(ctx, recipient, 0); (message);                                     \
         (message) = inbox_next(ctx, recipient, (message)->position))
/*
 * Returns the position of an unread message if it is on the same page as the position `near`, or else 0. This
 * is much cheaper than message_get.
 */
int64_t inbox_find_near(Context *ctx, int64_t recipient, int64_t id, int64_t near);

/* Gives the message the next position in its recipient's inbox. */
void inbox_add(Context *ctx, Message *message);
/* Marks an unread message as delivered, or else removes it. Returns false if it had that mark already. */
bool inbox_mark(Context *ctx, int64_t recipient, int64_t position, Receipt state);

/* Puts an unread message on the page that has its position. */
void inbox_page_add(InboxPage *page, const Message *message, Arena *arena);
