#include "lead/core/paging.h"

#include <glib-unix.h>
#include <signal.h>
#include <unistd.h>

#include "client/model/pager.h"

bool paging_visit(Invocation *lead, Op op, const void *request, Visit visit, void *data, GError **error)
{
    Client *client = invocation_client(lead, error);
    if (!client)
        return false;
    g_autoptr(Pager) pager = pager_new(client, op, request);
    for (const void *item; (item = pager_next(pager));)
        if (!visit(data, item, error))
            return false;
    return pager_check(pager, error);
}

bool paging_collect(Invocation *lead, Op op, const void *request, void *list, GError **error)
{
    Client *client = invocation_client(lead, error);
    return client && pager_collect(client, op, request, list, lead->arena, error);
}

static bool print(void *listing, const void *item, G_GNUC_UNUSED GError **error)
{
    listing_add(listing, item);
    return true;
}

bool paging_print(Invocation *lead, Op op, const void *request, const RecordFormat *view,
                  const char *if_empty, GError **error)
{
    g_autoptr(Listing) listing = listing_new(&lead->screen, view);
    if (!paging_visit(lead, op, request, print, listing, error))
        return false;
    listing_end(listing, if_empty);
    return true;
}

static gboolean on_reader_gone(G_GNUC_UNUSED int fd, G_GNUC_UNUSED GIOCondition condition,
                               G_GNUC_UNUSED void *data)
{
    raise(SIGPIPE);
    return G_SOURCE_REMOVE;
}

bool paging_read_feed(Invocation *lead, const FeedRead *from, Visit visit, void *data, GError **error)
{
    TeamView team;
    if (!invocation_team(lead, &team, error))
        return false;
    /* So that `--follow | grep -m1` ends with its reader, and not only at the next thing to write. */
    if (from->wait)
        g_unix_fd_add(STDOUT_FILENO, G_IO_ERR | G_IO_HUP, on_reader_gone, NULL);
    g_autoptr(Pager) pager = pager_new(lead->client, OP_FEED_READ, from);
    for (const Feed *feed; (feed = pager_next_page(pager));)
        if (!visit(data, feed, error) || !screen_flush(error))
            return false;
    return pager_check(pager, error);
}
