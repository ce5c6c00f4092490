#include "broker/rules/host.h"

#include "base/text.h"
#include "broker/rules/access.h"
#include "broker/rules/handlers.h"
#include "broker/rules/member.h"
#include "broker/rules/team.h"
#include "schemas/names.h"

Host *host_get(Context *ctx, int64_t id)
{
    return record_need(ctx, KEY(NO_TEAM, TABLE_HOSTS, id), &HOST_TYPE);
}

void host_changed(Context *ctx, Host *host)
{
    host->revision++;
    record_changed(ctx, host);
    notify(ctx, TOPIC_HOST, host->id);
}

bool host_add_local(Context *ctx, const char *key, const char *name, GError **error)
{
    Team *team = ctx->team;
    Root *root = root_get(ctx);
    team->host = ++root->hosts;
    record_changed(ctx, root);
    Host *host = record_ensure(ctx, KEY(NO_TEAM, TABLE_HOSTS, team->host), &HOST_TYPE);
    *host = (Host){
        .id = team->host,
        .name = name,
        .state = HOST_ONLINE,
        .capacity = team->spec.max_workers ? team->spec.max_workers : LIMIT_HOST_WORKERS,
        .team = team->id,
        .key = key,
    };
    host_changed(ctx, host);
    return identity_add(
        ctx, &(Identity){.key = key, .caller = CALLER_HOST, .host = host->id, .lease = team->spec.lease},
        error);
}

static Scan placed_on(const Host *host)
{
    return scan_all(KEY(NO_TEAM, TABLE_PLACED, host->id));
}

static void set_state(Context *ctx, Host *host, HostState state)
{
    if (host->state == state)
        return;
    team_enter(ctx, host->team);
    host->state = state;
    host_changed(ctx, host);
    event_add(ctx, (Event){.type = state == HOST_ONLINE ? EVENT_HOST_ONLINE : EVENT_HOST_OFFLINE,
                           .text = host->name});
    ctx->agenda.review_lanes = ctx->agenda.reconsider = true;
}

/* Shims that it did start have leases of their own. */
void host_go_offline(Context *ctx, Host *host)
{
    set_state(ctx, host, HOST_OFFLINE);
    SCAN_EACH (scan, ctx->store, placed_on(host)) {
        team_enter(ctx, key_number(&scan.key, 1));
        Member *member = member_get(ctx, key_last_number(&scan.key));
        if (!member->key)
            member_recall(ctx, member);
    }
}

bool hosts_check(Context *ctx, TextList selector, GError **error)
{
    LIST_EACH (term, selector)
        if (!name_equal(*term, LOCAL_HOST) && !name_equal(*term, host_get(ctx, ctx->team->host)->name))
            return fail(error, ERROR_NOT_FOUND, "no host matches '%.80s'; this machine is `" LOCAL_HOST "`",
                        *term);
    return true;
}

Host *host_for(Context *ctx, const Member *member, const char **reason)
{
    Host *host = host_get(ctx, member->host_id ? member->host_id : ctx->team->host);
    if (host->state == HOST_ONLINE || member->key)
        return host;
    if (reason)
        *reason = arena_printf(ctx->arena, "the host %s has sent no beat for %s; `lead attach` restarts it",
                               host->name, context_duration(ctx, ctx->team->spec.lease));
    return NULL;
}

const char *host_name_for(Context *ctx, const Member *member)
{
    return host_get(ctx, member->host_id ? member->host_id : ctx->team->host)->name;
}

void host_place(Context *ctx, Host *host, Member *member)
{
    member->host_id = host->id;
    member->host = host->name;
    store_put_number(ctx->store, KEY(NO_TEAM, TABLE_PLACED, host->id, ctx->team->id, member->id), 0);
    host_changed(ctx, host);
}

void host_unplace(Context *ctx, Member *member)
{
    Host *host = host_get(ctx, member->host_id);
    host_seat(ctx, member, false);
    store_delete(ctx->store, KEY(NO_TEAM, TABLE_PLACED, host->id, ctx->team->id, member->id));
    member->host_id = 0;
    host_changed(ctx, host);
}

void host_seat(Context *ctx, Member *member, bool seated)
{
    Host *host = host_get(ctx, member->host_id);
    host->seated += seated - member->seated;
    member->seated = seated;
    record_changed(ctx, host);
}

HANDLER(host_watch, HostWatch, HostOrders)
{
    const Host *host = host_get(ctx, ctx->caller.host);
    if (host->revision == request->seen)
        return wait_for(ctx, TOPIC_HOST, host->id);
    *reply = (HostOrders){.host = host, .lease = ctx->caller.lease};
    SCAN_EACH (scan, ctx->store, placed_on(host)) {
        team_enter(ctx, key_number(&scan.key, 1));
        const Member *member = member_get(ctx, key_last_number(&scan.key));
        *LIST_PUSH(ctx->arena, &reply->placements) = (Placement){
            .team = ctx->team->id,
            .member = member->id,
            .incarnation = member->incarnation,
            .launched = member->key != NULL,
            .lifecycle = member->lifecycle,
        };
    }
    return true;
}

HANDLER(host_hello, HostHello, Nothing)
{
    set_state(ctx, host_get(ctx, ctx->caller.host), HOST_ONLINE);
    identity_start_lease(ctx, ctx->caller.key, ctx->caller.lease);
    return true;
}

HANDLER(list_hosts, ListHosts, HostPage)
{
    *LIST_PUSH(ctx->arena, &reply->hosts) = *host_get(ctx, ctx->team->host);
    return true;
}

/* NULL unless that very shim is placed on the caller. */
static Member *placed_member(Context *ctx, const Placement *placement)
{
    if (!store_has_any(ctx->store,
                       KEY(NO_TEAM, TABLE_PLACED, ctx->caller.host, placement->team, placement->member)))
        return NULL;
    team_enter(ctx, placement->team);
    Member *member = member_get(ctx, placement->member);
    return member->incarnation == placement->incarnation ? member : NULL;
}

HANDLER(shim_launch, ShimLaunch, Nothing)
{
    Member *member = placed_member(ctx, &request->placement);
    if (!member || member->key)
        return fail(error, ERROR_CONFLICT, "that worker is no longer to be started on this host");
    member->key = request->key;
    member_changed(ctx, member);
    Identity identity = {.key = request->key,
                         .caller = CALLER_WORKER,
                         .team = ctx->team->id,
                         .member = member->id,
                         .lease = ctx->team->spec.lease};
    return identity_add(ctx, &identity, error);
}

HANDLER(shim_exit, ShimExit, Nothing)
{
    Member *member = placed_member(ctx, &request->placement);
    if (member)
        member_lose_shim(ctx, member, text_is_empty(request->reason) ? "its shim exited" : request->reason);
    return true;
}
