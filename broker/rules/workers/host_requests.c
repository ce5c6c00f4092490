/* These requests give a host its orders, and take its reports. */

#include "base/text.h"
#include "broker/rules/access/model_lead.h"
#include "broker/rules/core/handlers.h"
#include "broker/rules/core/identity.h"
#include "broker/rules/members/host.h"
#include "broker/rules/members/member.h"
#include "broker/rules/members/placement.h"
#include "broker/rules/members/shutdown.h"
#include "schemas/levels.h"
#include "schemas/names.h"
#include "schemas/terms.h"

HANDLER(host_watch, HostWatch, HostOrders)
{
    const Host *host = host_get(ctx, ctx->caller.host);
    if (host->revision == request->seen)
        return wait_for(ctx, TOPIC_HOST, host->id);
    *reply = (HostOrders){.host = host, .lease = ctx->caller.lease};
    const Team *local_team = host->team && !host->member ? team_get(ctx, host->team) : NULL;
    if (local_team && local_team->code.needs_base && !local_team->code.base_parcel)
        reply->share = team_view(ctx, local_team).charter.code;
    SCAN_EACH (scan, ctx->store, host_members(host)) {
        /* The team is not entered, because a host that waited for one busy team would hold up its others. */
        ctx->team = team_get(ctx, key_number(&scan.key, 1));
        const Member *member = member_get(ctx, key_last_number(&scan.key));
        *LIST_PUSH(ctx->arena, &reply->placements) = (Placement){
            .team = ctx->team->id,
            .member = member->id,
            .incarnation = member->incarnation,
            .launched = member->key != NULL,
            .lifecycle = member->lifecycle,
            .runtime = member->spec.runtime,
            .worktree = member->spec.worktree,
            .name = arena_printf(ctx->arena, "%s/%s", ctx->team->spec.name, member->spec.name),
            .created_at = ctx->team->created_at,
            .shell = agent_is_shell(member->spec.agent),
        };
    }
    return true;
}

/*
 * Takes back the unlaunched members that the host may no longer run, because its limits or its release have
 * changed.
 */
static void recall_misplaced(Context *ctx, const Host *host)
{
    SCAN_EACH (scan, ctx->store, host_members(host)) {
        team_enter(ctx, key_number(&scan.key, 1));
        Member *member = member_get(ctx, key_last_number(&scan.key));
        bool is_over_capacity = member->scheduling.seated && host->seated > host->capacity;
        if (member->host_id == host->id && !member->key &&
            (is_over_capacity || host_refusal(ctx, host, member) || host_too_old_for(ctx, host, member)))
            member_recall(ctx, member);
    }
}

static void set_level(Context *ctx, Host *host, int64_t level)
{
    if (level == host->level)
        return;
    host->level = level;
    record_changed(ctx, host);
    if (host_is_joined(host)) {
        ctx->joined_hosts_changed = true;
        return;
    }
    team_enter(ctx, host->team);
    ctx->pending.review_lanes = ctx->pending.reconsider = true;
    team_touch(ctx);
}

/*
 * A manual member whose host is too old is stopped, because no other host can run it and its token is used
 * up.
 */
static void dismiss_if_too_old(Context *ctx, const Host *host)
{
    team_enter(ctx, host->team);
    Member *member = member_get(ctx, host->member);
    const char *reason = host_too_old_for(ctx, host, member);
    if (reason)
        member_dismiss(ctx, member, reason);
}

HANDLER(host_hello, HostHello, Nothing)
{
    Host *host = host_get(ctx, ctx->caller.host);
    const HostTerms *terms = &request->terms;
    const size_t sizes[] = {terms->agents.len,
                            terms->runtimes.len,
                            terms->contained.len,
                            terms->grants.sandbox_network.len,
                            terms->grants.sandbox_readable.len,
                            terms->grants.sandbox_env.len,
                            request->payers.len,
                            request->kept.len,
                            request->lacks.len};
    for (size_t i = 0; i < G_N_ELEMENTS(sizes); i++)
        if (sizes[i] > HOST_MAX_TERM_ITEMS)
            return fail(error, ERROR_LIMIT, "a host names at most %d agents, runtimes, grants or folders",
                        HOST_MAX_TERM_ITEMS);
    host->version = request->version;
    set_level(ctx, host, level_reported(request->level, request->version));
    if (host_is_joined(host)) {
        int64_t capacity = request->capacity ? request->capacity : LIMIT_HOST_WORKERS;
        /* After a restart of the broker every host says hello, and most have nothing new to say. */
        ctx->joined_hosts_changed |=
            capacity != host->capacity || !terms_equal(&host->terms, &request->terms);
        host->terms = request->terms;
        host->capacity = capacity;
        host->payers = request->payers;
        host->kept = request->kept;
        host->lacks = request->lacks;
    }
    record_changed(ctx, host);
    recall_misplaced(ctx, host);
    host_set_reachable(ctx, host, true);
    identity_set_lease(ctx, host->key, ctx->caller.lease);
    if (host->member)
        dismiss_if_too_old(ctx, host);
    return true;
}

HANDLER(host_leave, HostLeave, Nothing)
{
    host_go_offline(ctx, host_get(ctx, ctx->caller.host), true);
    return true;
}

/* Returns NULL unless exactly this incarnation of the member is placed on the calling host. */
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
    Identity identity = {.key = request->key,
                         .caller = CALLER_WORKER,
                         .team = ctx->team->id,
                         .member = member->id,
                         .lease = ctx->team->spec.lease};
    if (!identity_add(ctx, &identity, error))
        return false;
    /*
     * A host that is too old is not refused, because that would undo the record of its level, and the member
     * would be placed on it again. The shim's key is revoked instead.
     */
    Host *host = host_get(ctx, ctx->caller.host);
    if (host->team && !host->member)
        set_level(ctx, host, level_reported(request->level, NULL));
    const char *too_old = host_too_old_for(ctx, host, member);
    if (too_old) {
        identity_revoke(ctx, request->key, too_old);
        recall_misplaced(ctx, host);
        return true;
    }
    member->key = request->key;
    member_changed(ctx, member);
    return true;
}

HANDLER(shim_exit, ShimExit, Nothing)
{
    const char *reason = text_is_empty(request->reason) ? "its shim exited" : request->reason;
    Member *member = request->all ? NULL : placed_member(ctx, &request->placement);
    if (member)
        member_lose_shim(ctx, member, reason);
    if (request->all)
        host_lose_shims(ctx, host_get(ctx, ctx->caller.host), reason, true);
    return true;
}

HANDLER(worktree_check, WorktreeCheck, WorktreeStanding)
{
    const Placement *placement = &request->placement;
    const Host *host = ctx->caller.caller == CALLER_HOST ? host_get(ctx, ctx->caller.host) : NULL;
    const Team *team = rules_know_team(ctx->store, placement->team) ? team_get(ctx, placement->team) : NULL;
    reply->has_team = team && team->created_at == placement->created_at && caller_may_see(ctx, team) &&
                      (!host || host_is_joined(host) || host->team == team->id);
    if (!reply->has_team || placement->member < 1 || placement->member > team->members)
        return true;
    team_enter(ctx, team->id);
    reply->can_save =
        name_equal(member_get(ctx, placement->member)->spec.name, request->member_name) &&
        (!host || host->id == team->host ||
         store_has_any(ctx->store, TEAM_KEY(ctx, TABLE_WORKTREE_HOSTS, host->id, placement->member)));
    LIST_EACH (parcel, request->sources)
        reply->can_save &= *parcel <= team->code.parcels;
    return true;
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
        Member *member = member_get(ctx, identity->member);
        /* With a new lease, the broker looks again if the silence goes on. */
        if (member_outlasts_lease(ctx, member))
            announce_lease(ctx, request->key, identity->lease);
        else
            member_fence_out(ctx, member,
                             arena_printf(ctx->arena, "its lease ran out: it sent no beat for %s",
                                          context_format_duration(ctx, identity->lease)));
    }
    return true;
}
