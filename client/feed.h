/* Following a stream of the feed. The next items are asked for only when the last have been handled. */
#pragma once

#include "client/client.h"

typedef struct Follower Follower;

/*
 * Called for each batch, and for the last time with `feed->ended` or with an error. It may not free the
 * follower.
 */
typedef void (*FeedArrived)(void *data, const Feed *feed, const GError *error);

Follower *feed_follow(Client *client, const FeedRead *from, FeedArrived arrived, void *data);
void follower_free(Follower *follower);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Follower, follower_free)
