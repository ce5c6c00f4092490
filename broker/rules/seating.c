#include "broker/rules/seating.h"

#include "broker/rules/host.h"
#include "broker/rules/member.h"
#include "broker/rules/placement.h"
#include "broker/rules/team.h"

static bool team_is_full(const Team *team)
{
    return team->spec.max_workers && team->seated >= team->spec.max_workers;
}

void seat_offer(Context *ctx, const Member *member)
{
    const Host *host = host_get(ctx, member->host_id);
    ctx->agenda.reconsider |= host_is_full(host) || team_is_full(ctx->team);
    ctx->fleet_changed |= host_is_full(host) && host_is_joined(host);
}

/* With `host` NULL, on any host. */
static Member *first_seated(Context *ctx, Roster roster, const Host *host)
{
    SCAN_EACH (scan, ctx->store, roster_scan(ctx, roster)) {
        Member *member = member_get(ctx, key_last_number(&scan.key));
        if (member->seated && (!host || member->host_id == host->id))
            return member;
    }
    return NULL;
}

static bool park_longest_idle(Context *ctx, const Host *host)
{
    Member *idle = first_seated(ctx, ROSTER_IDLE, host), *resting = first_seated(ctx, ROSTER_RESTING, host);
    Member *longest = !idle || (resting && resting->listed < idle->listed) ? resting : idle;
    /* A seat on `host` is taken at once, so nobody else needs to hear of it. */
    bool fleet_changed = ctx->fleet_changed;
    if (longest)
        member_park(ctx, longest);
    ctx->fleet_changed = fleet_changed || (!host && ctx->fleet_changed);
    return longest != NULL;
}

/* Parking an idle member leaves its team nothing to settle, so that team is only visited. */
static bool park_in_another_team(Context *ctx, const Host *host)
{
    Team *own = ctx->team;
    Agenda agenda = ctx->agenda;
    bool parked = false;
    for (Scan scan = host_members(host); !parked && scan_next(ctx->store, &scan);) {
        if (key_number(&scan.key, 1) == ctx->team->id || key_number(&scan.key, 1) == own->id)
            continue;
        ctx->team = team_get(ctx, key_number(&scan.key, 1));
        ctx->agenda = (Agenda){0};
        parked = park_longest_idle(ctx, host);
    }
    ctx->team = own;
    ctx->agenda = agenda;
    return parked;
}

static bool find_seat(Context *ctx, const Host *host, bool may_park)
{
    bool team_full = team_is_full(ctx->team);
    if (!team_full && !host_is_full(host))
        return true;
    return may_park && (park_longest_idle(ctx, host_is_full(host) ? host : NULL) ||
                        (!team_full && park_in_another_team(ctx, host)));
}

static const char *why_no_seat(Context *ctx, const Host *host)
{
    bool by_host = host_is_full(host);
    return arena_printf(
        ctx->arena,
        "%s is at its limit of %" PRId64 " running agents (--max-workers); it starts when it is needed "
        "and one is idle",
        by_host ? host->name : "the team", by_host ? host->capacity : ctx->team->spec.max_workers);
}

bool member_wake(Context *ctx, Member *member, const Lane *lane, bool has_work)
{
    const char *reason = NULL;
    HostChoices hosts = hosts_for(ctx, member, lane, &reason);
    LIST_EACH (host, hosts) {
        if (agent_is_shell(member->spec.agent) || find_seat(ctx, *host, has_work)) {
            member_start(ctx, member, *host);
            return true;
        }
    }
    reason = hosts.len ? why_no_seat(ctx, hosts.items[0]) : reason;
    /* That one lane's hosts will not do says nothing about the member. */
    if ((hosts.len || !lane || !host_for(ctx, member, &reason)) && g_strcmp0(reason, member->reason) != 0) {
        member->reason = reason;
        member_changed(ctx, member);
    }
    return false;
}
