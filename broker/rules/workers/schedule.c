#include "broker/rules/workers/schedule.h"

#include "broker/rules/mail/mail.h"
#include "broker/rules/members/candidates.h"
#include "broker/rules/members/host.h"
#include "broker/rules/members/member.h"
#include "broker/rules/members/placement.h"
#include "broker/rules/tasks/claim.h"
#include "broker/rules/tasks/lane.h"
#include "broker/rules/tasks/queue.h"

/* Returns the roster's first seated member on `host`, or on any host if that is NULL. */
static Member *first_seated(Context *ctx, Roster roster, const Host *host)
{
    SCAN_EACH (scan, ctx->store, roster_scan(ctx, roster)) {
        Member *member = member_get(ctx, key_last_number(&scan.key));
        if (member->scheduling.seated && (!host || member->host_id == host->id))
            return member;
    }
    return NULL;
}

static bool park_longest_idle(Context *ctx, const Host *host)
{
    Member *idle = first_seated(ctx, ROSTER_IDLE, host), *resting = first_seated(ctx, ROSTER_RESTING, host);
    Member *longest_idle =
        !idle || (resting && resting->scheduling.listed < idle->scheduling.listed) ? resting : idle;
    /* The caller takes the freed seat on `host` at once, so other teams need not be told that it was free. */
    bool joined_hosts_changed = ctx->joined_hosts_changed;
    if (longest_idle)
        member_park(ctx, longest_idle);
    ctx->joined_hosts_changed = joined_hosts_changed || (!host && ctx->joined_hosts_changed);
    return longest_idle != NULL;
}

/* Parking an idle member leaves its team nothing to settle, so this switches teams without team_enter. */
static bool park_in_another_team(Context *ctx, const Host *host)
{
    Team *current_team = ctx->team;
    PendingWork pending = ctx->pending;
    bool parked = false;
    for (Scan scan = host_members(host); !parked && scan_next(ctx->store, &scan);) {
        if (key_number(&scan.key, 1) == ctx->team->id || key_number(&scan.key, 1) == current_team->id)
            continue;
        ctx->team = team_get(ctx, key_number(&scan.key, 1));
        ctx->pending = (PendingWork){0};
        parked = park_longest_idle(ctx, host);
    }
    ctx->team = current_team;
    ctx->pending = pending;
    return parked;
}

static bool find_or_free_seat(Context *ctx, const Host *host, bool may_park)
{
    bool team_full = team_is_full(ctx->team);
    if (!team_full && !host_is_full(host))
        return true;
    return may_park && (park_longest_idle(ctx, host_is_full(host) ? host : NULL) ||
                        (!team_full && park_in_another_team(ctx, host)));
}

static const char *why_no_seat(Context *ctx, const Host *host)
{
    bool is_host_limit = host_is_full(host);
    return arena_printf(ctx->arena,
                        "%s is at its limit of %" PRId64
                        " running agents (--max-workers); it starts when it is needed "
                        "and one is idle",
                        is_host_limit ? host->name : "the team",
                        is_host_limit ? host->capacity : ctx->team->spec.max_workers);
}

/*
 * Starts a cold or parked member, for the lane's tasks unless `lane` is NULL, or records why it cannot start.
 * Only a member that `has_work` may take another member's seat.
 */
static bool wake_member(Context *ctx, Member *member, const Lane *lane, bool has_work)
{
    const char *reason = NULL;
    HostChoices hosts = hosts_for(ctx, member, lane, &reason);
    LIST_EACH (host, hosts) {
        if (agent_is_shell(member->spec.agent) || find_or_free_seat(ctx, *host, has_work)) {
            member_start(ctx, member, *host);
            return true;
        }
    }
    reason = hosts.len ? why_no_seat(ctx, hosts.items[0]) : reason;
    /*
     * The reason is recorded only if it applies to the member as a whole, and not just to this lane's hosts.
     */
    if ((hosts.len || !lane || !best_host_for(ctx, member, &reason)) &&
        g_strcmp0(reason, member->reason) != 0) {
        member->reason = reason;
        member_changed(ctx, member);
    }
    return false;
}

static Member *member_at(Context *ctx, const Scan *scan)
{
    return member_get(ctx, key_last_number(&scan->key));
}

static bool roster_is_empty(Context *ctx, Roster roster)
{
    return !store_has_any(ctx->store, roster_scan(ctx, roster).prefix);
}

static void find_best_task(Context *ctx, const Member *member, int64_t assignee, Queued *best)
{
    SCAN_EACH (scan, ctx->store, lanes_of_assignee(ctx, assignee)) {
        Lane lane;
        Queued first;
        record_read(ctx, scan.key, &LANE_TYPE, &lane);
        if (!lane_fits(ctx, &lane, member) || !lane_count_claimable(ctx, &lane, member->id, 1, &first))
            continue;
        if (!best->task || first.priority > best->priority ||
            (first.priority == best->priority && first.task < best->task))
            *best = first;
    }
}

static void assign_best_task(Context *ctx, Member *member)
{
    if (member->scheduling.roster != ROSTER_IDLE || member_leave_if_drained(ctx, member) ||
        ctx->team->state != TEAM_RUNNING)
        return;
    Queued best = {0};
    find_best_task(ctx, member, member->id, &best);
    find_best_task(ctx, member, ANYONE, &best);
    if (best.task && !ctx->pending.interrupted)
        claim_begin(ctx, member, task_get(ctx, best.task));
}

static void offer_to_idle(Context *ctx, const Lane *lane)
{
    if (lane->assignee) {
        assign_best_task(ctx, member_get(ctx, lane->assignee));
        return;
    }
    Candidates walk = candidates_begin(ctx, lane, ROSTER_IDLE);
    /*
     * A member's own locks do not hold it back. So if members hold any locks, each idle member must search
     * for itself.
     */
    for (Member *member; (ctx->team->locks || lane_count_claimable(ctx, lane, ANYONE, 1, NULL)) &&
                         (member = candidates_next(ctx, &walk));)
        if (lane_fits(ctx, lane, member))
            assign_best_task(ctx, member);
}

static bool can_be_woken_for(Context *ctx, const Lane *lane, const Member *member)
{
    return (member->scheduling.roster == ROSTER_DORMANT || member->scheduling.roster == ROSTER_CALLING) &&
           !member->claim.task && lane_fits(ctx, lane, member);
}

/* Wakes the parked members that could claim a task which their own locks keep from everyone else. */
static void wake_lock_holders(Context *ctx, const Lane *lane)
{
    Candidates walk = candidates_begin(ctx, lane, ROSTER_UNSET);
    for (Member *member; (member = candidates_next(ctx, &walk));)
        if (member->key && can_be_woken_for(ctx, lane, member) &&
            lane_count_claimable(ctx, lane, member->id, ctx->team->staff, NULL) >
                lane_count_claimable(ctx, lane, ANYONE, ctx->team->staff, NULL))
            wake_member(ctx, member, lane, true);
}

/* Starts one member for each of the lane's tasks that the members already starting will not take. */
static void wake_for_lane(Context *ctx, const Lane *lane)
{
    if (lane->assignee) {
        Member *member = member_get(ctx, lane->assignee);
        if (can_be_woken_for(ctx, lane, member) && lane_count_claimable(ctx, lane, member->id, 1, NULL))
            wake_member(ctx, member, lane, true);
        return;
    }
    if (ctx->team->locks)
        wake_lock_holders(ctx, lane);
    int64_t unclaimed = lane_count_claimable(ctx, lane, ANYONE, ctx->team->staff, NULL);
    Candidates walk = candidates_begin(ctx, lane, ROSTER_STARTING);
    for (const Member *member; unclaimed > 0 && (member = candidates_next(ctx, &walk));)
        unclaimed -= !member->claim.task && lane_fits(ctx, lane, member);
    static const Roster SLEEPING_ROSTERS[] = {ROSTER_CALLING, ROSTER_DORMANT};
    for (size_t i = 0; i < G_N_ELEMENTS(SLEEPING_ROSTERS); i++) {
        walk = candidates_begin(ctx, lane, SLEEPING_ROSTERS[i]);
        for (Member *member; unclaimed > 0 && (member = candidates_next(ctx, &walk));)
            if (can_be_woken_for(ctx, lane, member))
                unclaimed -= wake_member(ctx, member, lane, true);
    }
}

/*
 * Starts the members on ROSTER_CALLING: with `with_work`, those that have a turn or mail, and otherwise those
 * that were only spawned.
 */
static void wake_calling_members(Context *ctx, bool with_work)
{
    bool running = ctx->team->state == TEAM_RUNNING;
    SCAN_EACH (scan, ctx->store, roster_scan(ctx, ROSTER_CALLING)) {
        Member *member = member_at(ctx, &scan);
        bool needs_turn = claim_needs_turn(&member->claim);
        bool has_work = needs_turn || mail_should_start_member(ctx, member);
        if (has_work == with_work && (running || needs_turn))
            wake_member(ctx, member, NULL, has_work);
    }
}

static LaneList all_lanes(Context *ctx)
{
    LaneList lanes = {0};
    SCAN_EACH (scan, ctx->store, lanes_all(ctx))
        record_read(ctx, scan.key, &LANE_TYPE, LIST_PUSH(ctx->arena, &lanes));
    return lanes;
}

static void assign_to_newly_idle(Context *ctx)
{
    PendingWork *pending = &ctx->pending;
    for (size_t i = 0; i < pending->newly_idle.len; i++)
        assign_best_task(ctx, member_get(ctx, pending->newly_idle.items[i]));
    if (pending->interrupted)
        return;
    pending->newly_idle.len = 0;
    Member *lingering = pending->lingering ? member_get(ctx, pending->lingering) : NULL;
    pending->lingering = 0;
    /* A hook has yet to allow this member to go idle, so it stays busy if it got no task. */
    if (lingering && lingering->scheduling.roster == ROSTER_IDLE && ctx->team->state == TEAM_RUNNING) {
        lingering->activity = ACTIVITY_BUSY;
        member_changed(ctx, lingering);
    }
}

void schedule(Context *ctx)
{
    PendingWork *pending = &ctx->pending;
    assign_to_newly_idle(ctx);
    bool any_idle = !roster_is_empty(ctx, ROSTER_IDLE);
    bool any_asleep = !roster_is_empty(ctx, ROSTER_DORMANT) || !roster_is_empty(ctx, ROSTER_CALLING);
    for (size_t i = 0; any_asleep && !pending->reconsider && i < pending->started.len; i++)
        lanes_offer_unserved(ctx, member_get(ctx, pending->started.items[i]));
    pending->started.len = 0;
    bool reconsider = pending->reconsider, running = ctx->team->state == TEAM_RUNNING;
    LaneList lanes = {0};
    if (running && (any_idle || any_asleep))
        lanes = reconsider ? all_lanes(ctx) : pending->offered;

    for (size_t i = 0; any_idle && i < lanes.len; i++)
        offer_to_idle(ctx, &lanes.items[i]);
    if (reconsider && !pending->interrupted)
        wake_calling_members(ctx, true);
    for (size_t i = 0; any_asleep && i < lanes.len; i++)
        wake_for_lane(ctx, &lanes.items[i]);
    if (reconsider && !pending->interrupted)
        wake_calling_members(ctx, false);
    pending->offered.len = 0;
    pending->reconsider = pending->interrupted;
}
