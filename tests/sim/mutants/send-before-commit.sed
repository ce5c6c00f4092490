# The replies to a batch's writes leave just before its commit.
/CommitResult result = store_commit(/i \
LIST_EACH (early, *jobs) \
    if (early->peer && early->applied.wrote) \
        peers_queue(server->peers, early->peer, &early->applied.reply, batch->arena); \
peers_flush(server->peers);
