#include "broker/rules/session.h"

#include <string.h>

#include "broker/rules/access.h"
#include "broker/rules/timer.h"

/* Longer than a request may be retried, so that a retry whose reply is gone is known by its age. */
#define SESSION_LIFE (2 * LIMIT_RETRY_AGE)

static Key client_key(Table table, int64_t client, const char *key)
{
    return key_with_text(KEY(NO_TEAM, table, client), key, strlen(key));
}

static Key reply_key(const Command *command, int64_t seq)
{
    return key_with_number(client_key(TABLE_REPLIES, command->client, command->key), seq);
}

bool session_admit(Store *store, const Command *command, Reply *reply, Arena *arena, GError **error)
{
    int64_t seq = command->request.seq;
    if (!seq)
        return fail(error, ERROR_INVALID, "a request that writes needs a 'seq'");
    Session session;
    store_get(store, client_key(TABLE_SESSIONS, command->client, command->key), &SESSION_TYPE, &session,
              arena);
    Reply earlier;
    if (seq <= session.applied && store_get(store, reply_key(command, seq), &REPLY_TYPE, &earlier, arena)) {
        earlier.id = reply->id;
        *reply = earlier;
        return false;
    }
    int64_t last = MAX(session.applied, command->ack);
    if (seq <= last || command->request.age > LIMIT_RETRY_AGE)
        return fail(error, ERROR_OUTCOME_UNKNOWN,
                    "the request was retried too late, and may or may not have taken effect");
    /* A revoked key's writes are not recorded, so each must be told, whatever its turn. */
    if (seq - 1 > last && !identity_is_revoked(store, command->key, arena))
        return fail(error, ERROR_OUT_OF_ORDER, "an earlier write has not arrived");
    if (seq - MAX(session.acknowledged, command->ack) > LIMIT_UNACKNOWLEDGED)
        return fail(error, ERROR_LIMIT, "a client is limited to %d writes that it has not acknowledged",
                    (int)LIMIT_UNACKNOWLEDGED);
    return true;
}

static void expire_at(Store *store, int64_t seen, int64_t client, const char *key)
{
    timer_set(store,
              &(Timer){.kind = TIMER_SESSION, .due = seen + SESSION_LIFE, .subject = client, .key = key});
}

void session_record(Store *store, const Command *command, const Reply *reply, Arena *arena)
{
    Key key = client_key(TABLE_SESSIONS, command->client, command->key);
    Session session;
    if (!store_get(store, key, &SESSION_TYPE, &session, arena))
        expire_at(store, command->clock, command->client, command->key);
    for (int64_t seq = session.acknowledged; seq < MIN(command->ack, session.applied); seq++)
        store_delete(store, reply_key(command, seq + 1));
    session.applied = command->request.seq;
    session.acknowledged = MAX(session.acknowledged, command->ack);
    session.seen = command->clock;
    store_put(store, key, &SESSION_TYPE, &session);
    store_put(store, reply_key(command, session.applied), &REPLY_TYPE, reply);
}

void session_expire(Context *ctx, const Timer *timer)
{
    Session *session =
        record_need(ctx, client_key(TABLE_SESSIONS, timer->subject, timer->key), &SESSION_TYPE);
    if (session->seen + SESSION_LIFE > ctx->command->clock) {
        expire_at(ctx->store, session->seen, timer->subject, timer->key);
        return;
    }
    record_remove(ctx, session);
    store_delete_all(ctx->store, client_key(TABLE_REPLIES, timer->subject, timer->key));
}
