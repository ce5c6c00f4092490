/* Messages through Redis: a stream for each pair, read by the consumer group `g`. */
#include <hiredis/hiredis.h>

#include "tests/bench/load/messages.h"

typedef struct {
    Route *route;
    char *stream;
    redisContext *sender, *receiver;
    Watch sender_watch, receiver_watch;
} Ends;

static void write_out(redisContext *redis)
{
    for (int done = 0; !done;)
        if (redisBufferWrite(redis, &done) != REDIS_OK)
            give_up("cannot write to Redis: %s", redis->errstr);
}

static void read_replies(Ends *ends, redisContext *redis, void (*take)(Ends *, const redisReply *))
{
    void *reply;
    redisBufferRead(redis);
    for (; !redis->err && redisGetReplyFromReader(redis, &reply) == REDIS_OK && reply;
         freeReplyObject(reply)) {
        if (((redisReply *)reply)->type == REDIS_REPLY_ERROR)
            give_up("Redis refused: %s", ((redisReply *)reply)->str);
        take(ends, reply);
    }
    if (redis->err)
        give_up("cannot read from Redis: %s", redis->errstr);
    write_out(redis);
    route_advance(ends->route);
}

static void read_on(Ends *ends)
{
    const char *words[] = {"XREADGROUP", "GROUP", "g", "c", "BLOCK", "0", "STREAMS", ends->stream, ">"};
    redisAppendCommandArgv(ends->receiver, G_N_ELEMENTS(words), words, NULL);
}

static void take_as_sender(Ends *ends, G_GNUC_UNUSED const redisReply *reply)
{
    route_confirmed(ends->route);
}

static void take_as_receiver(Ends *ends, const redisReply *reply)
{
    if (reply->type == REDIS_REPLY_INTEGER) {
        route_acknowledged(ends->route, reply->integer);
        return;
    }
    const redisReply *entries = reply->element[0]->element[1];
    g_autofree const char **words = g_new(const char *, 3 + entries->elements);
    int count = 0;
    words[count++] = "XACK";
    words[count++] = ends->stream;
    words[count++] = "g";
    for (size_t i = 0; i < entries->elements; i++) {
        const redisReply *body = entries->element[i]->element[1]->element[1];
        route_received(ends->route, body->str, body->len);
        words[count++] = entries->element[i]->element[0]->str;
    }
    redisAppendCommandArgv(ends->receiver, count, words, NULL);
    read_on(ends);
}

static void on_sender(void *ends)
{
    read_replies(ends, ((Ends *)ends)->sender, take_as_sender);
}

static void on_receiver(void *ends)
{
    read_replies(ends, ((Ends *)ends)->receiver, take_as_receiver);
}

static redisContext *connect_to(Loop *loop, Watch *watch)
{
    redisContext *redis = redisConnectUnix(loop->address);
    if (!redis || redis->err)
        give_up("cannot connect to Redis at %s", loop->address);
    freeReplyObject(redisCommand(redis, "PING"));
    loop_watch(loop, redis->fd, watch);
    return redis;
}

static void *open_ends(Loop *loop, Route *route, int number)
{
    Ends *ends = g_new(Ends, 1);
    *ends = (Ends){route, g_strdup_printf("s%d", number), .sender_watch = {on_sender, ends},
                   .receiver_watch = {on_receiver, ends}};
    ends->sender = connect_to(loop, &ends->sender_watch);
    ends->receiver = connect_to(loop, &ends->receiver_watch);
    read_on(ends);
    write_out(ends->receiver);
    return ends;
}

static void add(void *data, const char *body)
{
    Ends *ends = data;
    const char *words[] = {"XADD", ends->stream, "*", "b", body};
    redisAppendCommandArgv(ends->sender, G_N_ELEMENTS(words), words, NULL);
}

static void flush(void *ends)
{
    write_out(((Ends *)ends)->sender);
}

static void close_ends(void *data)
{
    Ends *ends = data;
    redisFree(ends->sender);
    redisFree(ends->receiver);
    g_free(ends->stream);
    g_free(ends);
}

const Carrier REDIS_CARRIER = {open_ends, add, flush, close_ends};
