#include "lead/core/paging.h"

#include "client/model/pager.h"

bool paging_visit(Lead *lead, Op op, const void *request, Visit visit, void *data, GError **error)
{
    Client *client = lead_client(lead, error);
    if (!client)
        return false;
    g_autoptr(Pager) pager = pager_new(client, op, request);
    for (const void *item; (item = pager_next(pager));)
        if (!visit(data, item, error))
            return false;
    return pager_check(pager, error);
}

bool paging_collect(Lead *lead, Op op, const void *request, void *list, GError **error)
{
    Client *client = lead_client(lead, error);
    return client && pager_collect(client, op, request, list, lead->arena, error);
}

bool paging_read_feed(Lead *lead, const FeedRead *from, Visit visit, void *data, GError **error)
{
    TeamView team;
    if (!lead_get_team(lead, &team, error))
        return false;
    g_autoptr(Pager) pager = pager_new(lead->client, OP_FEED_READ, from);
    for (const Feed *feed; (feed = pager_next_page(pager));)
        if (!visit(data, feed, error))
            return false;
    return pager_check(pager, error);
}
