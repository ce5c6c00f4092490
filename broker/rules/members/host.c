#include "broker/rules/members/host.h"

#include "base/clock.h"
#include "broker/rules/core/handlers.h"
#include "broker/rules/core/identity.h"
#include "broker/rules/core/timer.h"
#include "broker/rules/members/member.h"
#include "broker/rules/members/placement.h"

#define REVOKED_HOST_LISTING_TIME DAY
/* A node that has died must show in audits, even in weekly ones. */
#define VANISHED_AUDIT_HOST_LISTING_TIME (8 * DAY)

static Key name_key(Context *ctx, const char *name)
{
    return key_with_hash(KEY(NO_TEAM, TABLE_HOST_NAMES), context_fold_name(ctx, name));
}

Host *host_named(Context *ctx, const char *name)
{
    int64_t id = store_get_number(ctx->store, name_key(ctx, name));
    return id ? host_get(ctx, id) : NULL;
}

Scan joined_hosts_scan(void)
{
    return scan_all(KEY(NO_TEAM, TABLE_JOINED));
}

Scan host_members(const Host *host)
{
    return scan_all(KEY(NO_TEAM, TABLE_PLACED, host->id));
}

void host_changed(Context *ctx, Host *host)
{
    host->revision++;
    record_changed(ctx, host);
    notify(ctx, TOPIC_HOST, host->id);
}

int64_t host_lease(Context *ctx, const Host *host)
{
    if (!host_is_joined(host))
        return team_get(ctx, host->team)->spec.lease;
    return root_get(ctx)->host_lease ? root_get(ctx)->host_lease : DEFAULT_LEASE;
}

void hosts_adjust_lease(Context *ctx)
{
    Root *root = root_get(ctx);
    int64_t shortest = 0;
    SCAN_EACH (scan, ctx->store, live_teams_scan()) {
        const Team *team = team_get(ctx, key_last_number(&scan.key));
        /* This lease applies to all hosts, so a lead that is limited to some has no say in it. */
        if (team->remote && !team->owner && (!shortest || team->spec.lease < shortest))
            shortest = team->spec.lease;
    }
    if (shortest == root->host_lease)
        return;
    root->host_lease = shortest;
    record_changed(ctx, root);
    SCAN_EACH (scan, ctx->store, joined_hosts_scan()) {
        Host *host = host_get(ctx, key_last_number(&scan.key));
        if (host->state == HOST_REVOKED)
            continue;
        identity_set_lease(ctx, host->key, host_lease(ctx, host));
        host_changed(ctx, host);
    }
}

static bool register_host_key(Context *ctx, const Host *host, const char *invited_by, GError **error)
{
    Identity identity = {.key = host->key,
                         .caller = CALLER_HOST,
                         .host = host->id,
                         .lease = host_lease(ctx, host),
                         .invited_by = invited_by};
    return identity_add(ctx, &identity, error);
}

Host *host_add(Context *ctx, Host draft, const char *invited_by, GError **error)
{
    Root *root = root_get(ctx);
    draft.id = ++root->hosts;
    draft.since = ctx->command->now;
    /* Audits are kept by the host's name, which a limited lead must not borrow from another host. */
    if (draft.team && team_get(ctx, draft.team)->owner)
        draft.name = arena_printf(ctx->arena, "%s@%s", team_get(ctx, draft.team)->creator, draft.name);
    record_changed(ctx, root);
    Host *host = record_ensure(ctx, KEY(NO_TEAM, TABLE_HOSTS, draft.id), &HOST_TYPE);
    *host = draft;
    host_changed(ctx, host);
    if (host_is_joined(host)) {
        root->joined_hosts++;
        store_put_number(ctx->store, key_with_number(joined_hosts_scan().prefix, host->id), 0);
        store_put_number(ctx->store, name_key(ctx, host->name), host->id);
    }
    return register_host_key(ctx, host, invited_by, error) ? host : NULL;
}

bool host_add_local(Context *ctx, const char *key, const char *name, GError **error)
{
    Team *team = ctx->team;
    /* The team's owner could otherwise run commands on the machine of the lead that reopens the team. */
    if (team->owner && g_strcmp0(team->owner, caller_person_key(ctx)) != 0)
        return fail(error, ERROR_FORBIDDEN,
                    "only %s may reopen team %s, as that lead is limited to some hosts", team->creator,
                    team->spec.name);
    Host draft = {
        .name = name,
        .state = HOST_ONLINE,
        .capacity = team->spec.max_workers ? team->spec.max_workers : LIMIT_HOST_WORKERS,
        .team = team->id,
        .key = key,
        .lead_key = caller_person_key(ctx),
    };
    const Host *host = host_add(ctx, draft, NULL, error);
    team->host = host ? host->id : 0;
    return host != NULL;
}

HANDLER(team_rekey, TeamRekey, TeamView)
{
    Host *host = host_get(ctx, ctx->team->host);
    if (!host_is_near(ctx, host))
        return fail(error, ERROR_FORBIDDEN, "team %s has its local host on %s; start it from there",
                    ctx->team->spec.name, host->name);
    if (ctx->team->state != TEAM_ARCHIVED && g_str_equal(host->key, request->lost_key)) {
        identity_revoke(ctx, host->key, "the host has been given a new key");
        host->key = request->host_key;
        host_changed(ctx, host);
        if (!register_host_key(ctx, host, NULL, error))
            return false;
    }
    *reply = team_view(ctx, ctx->team);
    return true;
}

static void set_forget_timer(Context *ctx, Host *host, int64_t delay)
{
    timer_move_for(ctx, (Timer){.kind = TIMER_FORGET_HOST, .subject = host->id}, &host->deadline, delay);
}

static void set_state(Context *ctx, Host *host, HostState state)
{
    if (host->state == state)
        return;
    host->state = state;
    host->since = ctx->command->now;
    host_changed(ctx, host);
    if (host_is_joined(host)) {
        ctx->joined_hosts_changed = true;
        return;
    }
    team_enter(ctx, host->team);
    event_add(ctx, (Event){.type = state == HOST_ONLINE ? EVENT_HOST_ONLINE : EVENT_HOST_OFFLINE,
                           .text = host->name});
    ctx->pending.review_lanes = ctx->pending.reconsider = true;
}

void host_set_reachable(Context *ctx, Host *host, bool reachable)
{
    if (reachable)
        set_forget_timer(ctx, host, 0);
    set_state(ctx, host, !reachable ? HOST_OFFLINE : host->draining ? HOST_DRAINING : HOST_ONLINE);
}

static void end_manual_member(Context *ctx, const Host *host, const char *reason)
{
    team_enter(ctx, host->team);
    Member *member = member_get(ctx, host->member);
    if (member->host_id)
        member_lose_shim(ctx, member, reason);
    if (!member_has_ended(member))
        member_finish(ctx, member, LIFE_STOPPED, reason);
}

/*
 * A host's own lease is the shortest of all teams' leases. Forgetting the host ends every team's work there,
 * so the broker first waits for the longest lease.
 */
static int64_t longest_lease(Context *ctx, const Host *host)
{
    int64_t longest = host_lease(ctx, host);
    SCAN_EACH (scan, ctx->store, host_members(host))
        longest = MAX(longest, team_get(ctx, key_number(&scan.key, 1))->spec.lease);
    return longest;
}

void host_go_offline(Context *ctx, Host *host, bool for_good)
{
    if (host->member) {
        end_manual_member(ctx, host, "the `worker-shim run` that it ran under is gone");
        return;
    }
    if (host->ephemeral && for_good) {
        host_forget(ctx, host);
        return;
    }
    if (host->ephemeral && !host->deadline)
        set_forget_timer(
            ctx, host, host->terms.audit_only ? VANISHED_AUDIT_HOST_LISTING_TIME : longest_lease(ctx, host));
    record_changed(ctx, host);
    host_set_reachable(ctx, host, false);
    /* Take back only the members that the host has not launched. A shim that is running has its own lease. */
    SCAN_EACH (scan, ctx->store, host_members(host)) {
        team_enter(ctx, key_number(&scan.key, 1));
        Member *member = member_get(ctx, key_last_number(&scan.key));
        if (member->host_id == host->id && !member->key)
            member_recall(ctx, member);
    }
}

void host_lose_shims(Context *ctx, const Host *host, const char *reason, bool only_launched)
{
    SCAN_EACH (scan, ctx->store, host_members(host)) {
        team_enter(ctx, key_number(&scan.key, 1));
        Member *member = member_get(ctx, key_last_number(&scan.key));
        if (member->host_id == host->id && (member->key || !only_launched))
            member_lose_shim(ctx, member, reason);
    }
}

void hosts_revoke_local(Context *ctx, const char *lead_key, const char *reason)
{
    SCAN_EACH (scan, ctx->store, live_teams_scan()) {
        Host *host = host_get(ctx, team_get(ctx, key_last_number(&scan.key))->host);
        if (g_strcmp0(host->lead_key, lead_key) != 0)
            continue;
        identity_revoke(ctx, host->key, reason);
        set_state(ctx, host, HOST_REVOKED);
        host_lose_shims(ctx, host, reason, false);
    }
}

void host_revoke(Context *ctx, Host *host, const char *reason)
{
    assert_consistent(ctx,
                      host_is_joined(host) && host->state != HOST_REVOKED && root_get(ctx)->joined_hosts > 0);
    identity_revoke(ctx, host->key, reason);
    store_delete(ctx->store, name_key(ctx, host->name));
    root_get(ctx)->joined_hosts--;
    record_changed(ctx, root_get(ctx));
    set_forget_timer(ctx, host, REVOKED_HOST_LISTING_TIME);
    set_state(ctx, host, HOST_REVOKED);
    host_lose_shims(ctx, host, reason, false);
}

void host_forget(Context *ctx, Host *host)
{
    if (host->state != HOST_REVOKED)
        host_revoke(ctx, host, FORGOTTEN_HOST_MESSAGE);
    set_forget_timer(ctx, host, 0);
    store_delete(ctx->store, key_with_number(joined_hosts_scan().prefix, host->id));
    record_remove(ctx, host);
}

void host_place(Context *ctx, Host *host, Member *member)
{
    assert_consistent(ctx, !member->host_id && !member->scheduling.seated && host->state != HOST_REVOKED);
    member->host_id = host->id;
    member->host = host->name;
    host->workers++;
    store_put_number(ctx->store, KEY(NO_TEAM, TABLE_PLACED, host->id, ctx->team->id, member->id), 0);
    if (member->spec.worktree)
        store_put_number(ctx->store, TEAM_KEY(ctx, TABLE_WORKTREE_HOSTS, host->id, member->id), 0);
    host_changed(ctx, host);
    /* Now that the member has a host, it can no longer take tasks that must run on another. */
    ctx->pending.review_lanes |= member->spec.manual || selector_can_match_several(member->spec.hosts);
}

void host_unplace(Context *ctx, Member *member)
{
    Host *host = host_get(ctx, member->host_id);
    host_seat(ctx, member, false);
    host->workers--;
    assert_consistent(ctx, host->workers >= host->seated);
    index_remove(ctx, KEY(NO_TEAM, TABLE_PLACED, host->id, ctx->team->id, member->id));
    member->host_id = 0;
    host_changed(ctx, host);
}

void host_seat(Context *ctx, Member *member, bool seated)
{
    Host *host = host_get(ctx, member->host_id);
    int change = seated - member->scheduling.seated;
    /* Another team may be waiting for the seat that a full host now frees. */
    ctx->joined_hosts_changed |= change < 0 && host_is_joined(host) && host_is_full(host);
    host->seated += change;
    ctx->team->seated += change;
    assert_consistent(ctx, host->seated >= 0 && ctx->team->seated >= 0);
    member->scheduling.seated = seated;
    record_changed(ctx, host);
}
