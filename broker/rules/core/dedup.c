#include "broker/rules/core/dedup.h"

#include <string.h>

#include "broker/rules/core/identity.h"
#include "broker/rules/core/timer.h"

/*
 * This is longer than a request may be retried, so a retry whose stored reply is gone can be recognised by
 * its age.
 */
#define PROGRESS_LIFETIME (2 * LIMIT_RETRY_AGE)

static Key client_key(Table table, int64_t client, const char *key)
{
    return key_with_text(KEY(NO_TEAM, table, client), key, strlen(key));
}

static Key reply_key(const Command *command, int64_t seq)
{
    return key_with_number(client_key(TABLE_REPLIES, command->client, command->key), seq);
}

bool dedup_admit(Store *store, const Command *command, Reply *reply, Arena *arena, GError **error)
{
    int64_t seq = command->request.seq;
    if (!seq)
        return fail(error, ERROR_INVALID, "a request that writes needs a 'seq'");
    ClientProgress progress;
    store_get(store, client_key(TABLE_CLIENTS, command->client, command->key), &CLIENT_PROGRESS_TYPE,
              &progress, arena);
    Reply earlier;
    if (seq <= progress.applied && store_get(store, reply_key(command, seq), &REPLY_TYPE, &earlier, arena)) {
        earlier.id = reply->id;
        *reply = earlier;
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

void dedup_record(Store *store, const Command *command, const Reply *reply, Arena *arena)
{
    Key key = client_key(TABLE_CLIENTS, command->client, command->key);
    ClientProgress progress;
    if (!store_get(store, key, &CLIENT_PROGRESS_TYPE, &progress, arena))
        schedule_expiry(store, command->clock, command->client, command->key);
    for (int64_t seq = progress.acknowledged; seq < MIN(command->ack, progress.applied); seq++)
        store_delete(store, reply_key(command, seq + 1));
    progress.applied = command->request.seq;
    progress.acknowledged = MAX(progress.acknowledged, command->ack);
    progress.seen = command->clock;
    store_put(store, key, &CLIENT_PROGRESS_TYPE, &progress);
    store_put(store, reply_key(command, progress.applied), &REPLY_TYPE, reply);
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
