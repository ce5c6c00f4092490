#include "broker/rules/access.h"

#include <string.h>

#include "base/clock.h"
#include "base/keypair.h"
#include "broker/rules/choice.h"
#include "broker/rules/handlers.h"
#include "broker/rules/host.h"
#include "broker/rules/member.h"
#include "broker/rules/model_lead.h"
#include "broker/rules/parcel.h"
#include "broker/rules/team.h"
#include "broker/rules/timer.h"

/* How long a key that has lost its rights is still told why. Workers are many, and do not come back. */
#define REVOKED_KEY_LIFE (7 * DAY)
#define REVOKED_WORKER_KEY_LIFE HOUR

static Key identity_key(const char *key)
{
    return key_with_text(KEY(NO_TEAM, TABLE_IDENTITIES), key, strnlen(key, KEY_CHARS + 1));
}

Identity *identity_find(Context *ctx, const char *key)
{
    return record_find(ctx, identity_key(key), &IDENTITY_TYPE);
}

bool rules_know_key(Store *store, const char *key)
{
    g_autoptr(Arena) arena = arena_new();
    return store_get(store, identity_key(key), &IDENTITY_TYPE, &(Identity){0}, arena);
}

bool identity_is_revoked(Store *store, const char *key, Arena *arena)
{
    Identity identity;
    return !store_get(store, identity_key(key), &IDENTITY_TYPE, &identity, arena) || identity.revoked;
}

LeaseChangeList rules_leases(Store *store, Arena *arena)
{
    LeaseChangeList leases = {0};
    Identity identity;
    SCAN_EACH (scan, store, scan_all(KEY(NO_TEAM, TABLE_IDENTITIES)))
        if (store_get(store, scan.key, &IDENTITY_TYPE, &identity, arena) && identity.lease &&
            !identity.revoked)
            *LIST_PUSH(arena, &leases) = (LeaseChange){identity.key, identity.lease};
    return leases;
}

TextList rules_revoked_keys(Store *store, Arena *arena)
{
    TextList keys = {0};
    Identity identity;
    SCAN_EACH (scan, store, scan_all(KEY(NO_TEAM, TABLE_IDENTITIES)))
        if (store_get(store, scan.key, &IDENTITY_TYPE, &identity, arena) && identity.invited_by &&
            identity.revoked && !g_str_equal(identity.revoked, FORGOTTEN_HOST_MESSAGE) &&
            !g_str_equal(identity.revoked, WORK_OVER_MESSAGE))
            *LIST_PUSH(arena, &keys) = identity.key;
    return keys;
}

static bool identify(Context *ctx, GError **error)
{
    if (!ctx->command->key) {
        ctx->caller.caller = CALLER_BROKER;
        return true;
    }
    const Identity *identity = identity_find(ctx, ctx->command->key);
    if (!identity || identity->revoked)
        return fail(error, ERROR_REVOKED, "%s", identity ? identity->revoked : UNKNOWN_KEY_MESSAGE);
    ctx->caller = *identity;
    return true;
}

/* By id alone, so that no refusal names a team. */
static bool enter_as_host(Context *ctx, GError **error)
{
    int64_t team = ctx->command->request.choice.team_id;
    if (!team || !rules_know_team(ctx->store, team))
        return fail(error, ERROR_NOT_FOUND, "the team has been purged");
    team_enter(ctx, team);
    return parcels_admit_host(ctx, ctx->caller.host) ||
           fail(error, ERROR_FORBIDDEN, "this host has had no worktree of that team");
}

bool access_check(Context *ctx, const OpType *op, GError **error)
{
    if (!identify(ctx, error))
        return false;
    if (deputy_takes_over(ctx, (Op)(op - OPS)))
        return true;
    if (!caller_may(op->callers, ctx->caller.caller))
        return fail(error, ERROR_FORBIDDEN, "a %s's key may not ask for %s",
                    enum_name(&CALLER_TYPE, ctx->caller.caller), op->name);
    if (op->scope == SCOPE_NO_TEAM)
        return true;
    if (ctx->caller.caller == CALLER_HOST)
        return enter_as_host(ctx, error);
    if (ctx->caller.caller != CALLER_WORKER)
        return team_choose(ctx, &ctx->command->request.choice, op->scope, error);
    team_enter(ctx, ctx->caller.team);
    ctx->self = member_get(ctx, ctx->caller.member);
    return true;
}

static void announce_lease(Context *ctx, const char *key, int64_t length)
{
    *LIST_PUSH(ctx->lasting, &ctx->applied->effects.leases) =
        (LeaseChange){arena_text(ctx->lasting, key), length};
}

void identity_set_lease(Context *ctx, const char *key, int64_t length)
{
    Identity *identity = record_need(ctx, identity_key(key), &IDENTITY_TYPE);
    identity->lease = length;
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
    int64_t life = identity->caller == CALLER_WORKER ? REVOKED_WORKER_KEY_LIFE : REVOKED_KEY_LIFE;
    timer_set(ctx->store, &(Timer){.kind = TIMER_FORGET_KEY, .due = ctx->command->clock + life, .key = key});
}

void identity_forget(Context *ctx, const char *key)
{
    store_delete(ctx->store, identity_key(key));
}

HANDLER(lead_admit, LeadAdmit, Nothing)
{
    Root *root = root_get(ctx);
    if (g_strcmp0(root->lead_key, request->key) == 0)
        return true;
    if (root->lead_key)
        identity_forget(ctx, root->lead_key);
    root->lead_key = request->key;
    record_changed(ctx, root);
    return identity_add(ctx, &(Identity){.key = request->key, .caller = CALLER_LEAD}, error);
}

HANDLER(lease_lapse, LeaseLapse, Nothing)
{
    const Identity *identity = identity_find(ctx, request->key);
    announce_lease(ctx, request->key, 0);
    if (!identity || identity->revoked)
        return true;
    if (identity->caller == CALLER_HOST) {
        host_go_offline(ctx, host_get(ctx, identity->host), false);
    } else if (identity->caller == CALLER_WORKER) {
        team_enter(ctx, identity->team);
        member_fence_out(ctx, member_get(ctx, identity->member),
                         arena_printf(ctx->arena, "its lease ran out: it sent no beat for %s",
                                      context_duration(ctx, identity->lease)));
    }
    return true;
}
