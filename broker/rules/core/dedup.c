#include "broker/rules/core/dedup.h"

#include <string.h>

#include "broker/rules/core/identity.h"
#include "broker/rules/core/timer.h"
#include "schemas/codec/fields.h"

/*
 * This is longer than a request may be retried, so a retry whose stored reply is gone can be recognised by
 * its age.
 */
#define PROGRESS_LIFETIME (2 * LIMIT_RETRY_AGE)

/* An empty record in MessagePack. Most writes have this reply, so it is the one that is not stored. */
#define EMPTY_BODY ((Bytes){"\x80", 1})

enum {
    /* The client's row is written whole, so it keeps only a few small replies. The others get their own rows.
     */
    MAX_KEPT_REPLIES = 64,
    MAX_KEPT_BODY_BYTES = 256,
};

static Key client_key(Table table, int64_t client, const char *key)
{
    return key_with_text(KEY(NO_TEAM, table, client), key, strlen(key));
}

static Bytes set_progress_key(Key *room, const Command *command)
{
    return key_set(room, SHORT_KEY(NO_TEAM, TABLE_CLIENTS, command->client), command->key,
                   strlen(command->key));
}

static Key reply_key(const Command *command, int64_t seq)
{
    return key_with_number(client_key(TABLE_REPLIES, command->client, command->key), seq);
}

static const Reply *find_reply(Store *store, const Command *command, const ClientProgress *progress,
                               Arena *arena)
{
    int64_t seq = command->request.seq;
    LIST_EACH (kept, progress->replies)
        if (kept->id == seq)
            return kept;
    Key key = reply_key(command, seq);
    return row_peek(store, key_bytes(&key), &REPLY_TYPE, arena);
}

bool dedup_admit(Store *store, const Command *command, Reply *reply, Arena *arena, GError **error)
{
    int64_t seq = command->request.seq;
    if (!seq)
        return fail(error, ERROR_INVALID, "a request that writes needs a 'seq'");
    Key key;
    const ClientProgress *stored =
        row_peek(store, set_progress_key(&key, command), &CLIENT_PROGRESS_TYPE, arena);
    ClientProgress progress = stored ? *stored : (ClientProgress){0};
    if (seq > progress.acknowledged && seq <= progress.applied) {
        const Reply *found = find_reply(store, command, &progress, arena);
        Reply earlier = found ? *found : (Reply){.body = EMPTY_BODY};
        earlier.id = reply->id;
        *reply = earlier;
        record_detach(&REPLY_TYPE, reply, arena);
        return false;
    }
    int64_t last_applied = MAX(progress.applied, command->ack);
    if (seq <= last_applied || command->request.age > LIMIT_RETRY_AGE)
        return fail(error, ERROR_OUTCOME_UNKNOWN,
                    "the request was retried too late, and may or may not have taken effect");
    /*
     * A revoked key's writes are not recorded, so they always seem out of order. Each must get `revoked`
     * instead.
     */
    if (seq - 1 > last_applied && !identity_is_revoked(store, command->key, arena))
        return fail(error, ERROR_OUT_OF_ORDER, "an earlier write has not arrived");
    if (seq - MAX(progress.acknowledged, command->ack) > LIMIT_UNACKNOWLEDGED)
        return fail(error, ERROR_LIMIT, "a client is limited to %d writes that it has not acknowledged",
                    (int)LIMIT_UNACKNOWLEDGED);
    return true;
}

static void schedule_expiry(Store *store, int64_t seen, int64_t client, const char *key)
{
    timer_set(
        store,
        &(Timer){.kind = TIMER_SESSION, .due = seen + PROGRESS_LIFETIME, .subject = client, .key = key});
}

static void forget_acknowledged(Store *store, const Command *command, ClientProgress *progress)
{
    for (int64_t seq = progress->acknowledged; seq < MIN(command->ack, progress->last_apart); seq++)
        store_delete(store, reply_key(command, seq + 1));
    progress->acknowledged = MAX(progress->acknowledged, command->ack);
    ReplyList *kept = &progress->replies;
    size_t gone = 0;
    while (gone < kept->len && kept->items[gone].id <= progress->acknowledged)
        gone++;
    if (gone)
        memmove(kept->items, kept->items + gone, (kept->len -= gone) * sizeof *kept->items);
}

static void keep_reply(Store *store, const Command *command, Reply reply, ClientProgress *progress,
                       Arena *arena)
{
    reply.id = command->request.seq;
    if (!reply.code && reply.body.size == EMPTY_BODY.size)
        return;
    if (reply.code || reply.body.size > MAX_KEPT_BODY_BYTES || progress->replies.len == MAX_KEPT_REPLIES) {
        progress->last_apart = reply.id;
        store_put(store, reply_key(command, reply.id), &REPLY_TYPE, &reply);
        return;
    }
    record_detach(&REPLY_TYPE, &reply, arena);
    *LIST_PUSH(arena, &progress->replies) = reply;
}

void dedup_record(Store *store, const Command *command, const Reply *reply, Arena *arena)
{
    Key key;
    ClientProgress copy, *cached = row_edit(store, set_progress_key(&key, command), &arena),
                         *progress = cached ? cached : &copy;
    if (!cached && !store_get(store, key, &CLIENT_PROGRESS_TYPE, &copy, arena))
        schedule_expiry(store, command->clock, command->client, command->key);
    forget_acknowledged(store, command, progress);
    keep_reply(store, command, *reply, progress, arena);
    progress->applied = command->request.seq;
    progress->seen = command->clock;
    if (!cached)
        store_put(store, key, &CLIENT_PROGRESS_TYPE, &copy);
}

void dedup_replace_reply(Store *store, const Command *command, const Reply *reply, Arena *arena)
{
    Key key;
    ClientProgress progress;
    int64_t seq = command->request.seq;
    set_progress_key(&key, command);
    if (!store_get(store, key, &CLIENT_PROGRESS_TYPE, &progress, arena) || seq <= progress.acknowledged)
        return;
    ReplyList earlier = progress.replies;
    progress.replies = (ReplyList){0};
    LIST_EACH (kept, earlier)
        if (kept->id != seq)
            *LIST_PUSH(arena, &progress.replies) = *kept;
    progress.last_apart = MAX(progress.last_apart, seq);
    store_put(store, reply_key(command, seq), &REPLY_TYPE, reply);
    store_put(store, key, &CLIENT_PROGRESS_TYPE, &progress);
}

void dedup_expire(Context *ctx, const Timer *timer)
{
    ClientProgress *progress =
        record_need(ctx, client_key(TABLE_CLIENTS, timer->subject, timer->key), &CLIENT_PROGRESS_TYPE);
    if (progress->seen + PROGRESS_LIFETIME > ctx->command->clock) {
        schedule_expiry(ctx->store, progress->seen, timer->subject, timer->key);
        return;
    }
    record_remove(ctx, progress);
    store_delete_all(ctx->store, client_key(TABLE_REPLIES, timer->subject, timer->key));
}
