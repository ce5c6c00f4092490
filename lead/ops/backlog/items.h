/*
 * The items of the backlog of the repository that contains the lead's directory.
 *
 * A display that must not block uses the broker's requests with backlog_repository: `list_items` to read, and
 * `backlog_get` with `seen` to wait for any change.
 */
#pragma once

#include "lead/core/lead.h"

/*
 * The name by which the broker knows the backlog: the path that the repository had when it got its first
 * item. It is NULL, with an error, outside a git repository.
 */
const char *backlog_repository(const Lead *lead, GError **error);

/* Sets the request's `repository` to this repository, and sends the request. */
bool backlog_add_items(Lead *lead, ItemAdd request, ItemsAdded *added, GError **error);
/* Adds one item, whose title is the text's first line. */
bool lead_backlog_add(Lead *lead, const char *text, BacklogItem *item, GError **error);
/* Describes the backlog, and appends all its items, without their texts. */
bool lead_backlog_list(Lead *lead, Backlog *backlog, BacklogItemList *items, GError **error);
/* Queues a failed or cancelled item for a new team, or lets a stuck item start without what it waits for. */
bool lead_backlog_retry(Lead *lead, int64_t id, BacklogItem *item, GError **error);
/* Also cancels the item's team. */
bool lead_backlog_cancel(Lead *lead, int64_t id, BacklogItem *item, GError **error);

/* Whether the item can make no progress without the user. */
static inline bool item_needs_user(const BacklogItem *item)
{
    return item->blocked || item->stuck || item->state == BACKLOG_FAILED;
}

/* Returns a sentence for each problem that needs the user and belongs to no single item. */
TextList backlog_notices(const Backlog *backlog, Arena *arena);
/* Returns the command to suggest for an item that needs the user, or NULL for any other item. */
const char *item_next_command(const BacklogItem *item, Arena *arena);
