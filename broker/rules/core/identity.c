#include "broker/rules/core/identity.h"
#include "base/keypair.h"
#include "broker/rules/core/timer.h"

/*
 * How long a revoked key stays known, so that its holder can be told why. A worker's key is forgotten sooner,
 * because there are many of them and none is used again.
 */
#define REVOKED_KEY_LIFETIME (7 * DAY)
#define REVOKED_WORKER_KEY_LIFETIME HOUR

/* One extra character is kept, so that an overlong key cannot match a valid key that it begins with. */
static Bytes set_identity_key(Key *room, const char *key)
{
    return key_set(room, SHORT_KEY(NO_TEAM, TABLE_IDENTITIES), key, strnlen(key, KEY_CHARS + 1));
}

Key identity_key(const char *key)
{
    Key room;
    set_identity_key(&room, key);
    return room;
}

Identity *identity_find(Context *ctx, const char *key)
{
    Key room;
    return record_load(ctx, set_identity_key(&room, key), &IDENTITY_TYPE, ABSENT_IS_NULL);
}

bool identity_is_revoked(Store *store, const char *key, Arena *arena)
{
    Identity identity;
    return !store_get(store, identity_key(key), &IDENTITY_TYPE, &identity, arena) || identity.revoked;
}

void announce_lease(Context *ctx, const char *key, int64_t length)
{
    *LIST_PUSH(ctx->result_arena, &ctx->applied->effects.leases) =
        (LeaseChange){arena_text(ctx->result_arena, key), length};
}

void identity_set_lease(Context *ctx, const char *key, int64_t length)
{
    Identity *identity = record_need(ctx, identity_key(key), &IDENTITY_TYPE);
    identity->lease = length;
    assert_consistent(ctx, identity->caller == CALLER_HOST || identity->caller == CALLER_WORKER);
    record_changed(ctx, identity);
    announce_lease(ctx, key, length);
}

bool identity_add(Context *ctx, const Identity *identity, GError **error)
{
    if (!key_is_valid(identity->key))
        return fail(error, ERROR_INVALID, "that is not a public key");
    if (identity_find(ctx, identity->key))
        return fail(error, ERROR_CONFLICT, "that key is in use");
    Identity *added = record_ensure(ctx, identity_key(identity->key), &IDENTITY_TYPE);
    *added = *identity;
    record_changed(ctx, added);
    if (added->lease)
        announce_lease(ctx, added->key, added->lease);
    return true;
}

void identity_revoke(Context *ctx, const char *key, const char *reason)
{
    Identity *identity = identity_find(ctx, key);
    if (!identity || identity->revoked)
        return;
    identity->revoked = reason;
    record_changed(ctx, identity);
    announce_lease(ctx, key, 0);
    int64_t lifetime = identity->caller == CALLER_WORKER ? REVOKED_WORKER_KEY_LIFETIME : REVOKED_KEY_LIFETIME;
    timer_set(ctx->store,
              &(Timer){.kind = TIMER_FORGET_KEY, .due = ctx->command->clock + lifetime, .key = key});
}

void identity_forget(Context *ctx, const char *key)
{
    store_delete(ctx->store, identity_key(key));
}

bool fence_check(Context *ctx, int64_t fence, GError **error)
{
    return !ctx->self || !fence || fence > ctx->self->revoked ||
           fail(error, ERROR_FENCED,
                "the task that you were working on has been taken from you; stop working on it");
}
