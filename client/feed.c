#include "client/feed.h"

struct Follower {
    Client *client;
    FeedRead next;
    int64_t call;
    FeedArrived arrived;
    void *data;
};

static void on_answered(void *data, const void *reply, const GError *error)
{
    Follower *follower = data;
    const Feed *feed = reply;
    if (feed && !feed->ended) {
        follower->next.after = feed->cursor;
        follower->call = client_send(follower->client, OP_FEED_READ, &follower->next, on_answered, follower);
    }
    follower->arrived(follower->data, feed, error);
}

Follower *feed_follow(Client *client, const FeedRead *from, FeedArrived arrived, void *data)
{
    Follower *follower = g_new(Follower, 1);
    *follower = (Follower){.client = client, .next = *from, .arrived = arrived, .data = data};
    follower->next.member = g_strdup(from->member);
    follower->next.wait = true;
    follower->call = client_send(client, OP_FEED_READ, &follower->next, on_answered, follower);
    return follower;
}

void follower_free(Follower *follower)
{
    client_forget(follower->client, follower->call);
    g_free((char *)follower->next.member);
    g_free(follower);
}
