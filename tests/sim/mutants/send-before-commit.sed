# The replies to a batch's writes leave just before its commit.
/CommitResult result = store_commit(/i \
LIST_EACH (early, *jobs) { \
    if (!early->peer || !early->applied.wrote) \
        continue; \
    ReplyFrame frame = {.replies = {&early->applied.reply, 1, 1}}; \
    Bytes bytes = msgpack_encode_in(&REPLY_FRAME_TYPE, &frame, batch->arena); \
    g_autoptr(GBytes) body = g_bytes_new(bytes.data, bytes.size); \
    router_send(server->router, early->peer->address, body); \
}
