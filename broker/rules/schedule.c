#include "broker/rules/schedule.h"

#include "broker/rules/candidates.h"
#include "broker/rules/claim.h"
#include "broker/rules/lane.h"
#include "broker/rules/mail.h"
#include "broker/rules/member.h"
#include "broker/rules/queue.h"
#include "broker/rules/seating.h"
#include "broker/rules/task.h"

static Member *member_at(Context *ctx, const Scan *scan)
{
    return member_get(ctx, key_last_number(&scan->key));
}

static bool roster_is_empty(Context *ctx, Roster roster)
{
    return !store_has_any(ctx->store, roster_scan(ctx, roster).prefix);
}

static void find_best(Context *ctx, const Member *member, int64_t assignee, Queued *best)
{
    SCAN_EACH (scan, ctx->store, lanes_of_assignee(ctx, assignee)) {
        Lane lane;
        Queued first;
        record_read(ctx, scan.key, &LANE_TYPE, &lane);
        if (!lane_fits(ctx, &lane, member) || !lane_claimable(ctx, &lane, member->id, 1, &first))
            continue;
        if (!best->task || first.priority > best->priority ||
            (first.priority == best->priority && first.task < best->task))
            *best = first;
    }
}

static void feed(Context *ctx, Member *member)
{
    if (member->roster != ROSTER_IDLE || member_leave_if_drained(ctx, member) ||
        ctx->team->state != TEAM_RUNNING)
        return;
    Queued best = {0};
    find_best(ctx, member, member->id, &best);
    find_best(ctx, member, ANYONE, &best);
    if (best.task)
        claim_begin(ctx, member, task_get(ctx, best.task));
}

static void offer_to_idle(Context *ctx, const Lane *lane)
{
    if (lane->assignee) {
        feed(ctx, member_get(ctx, lane->assignee));
        return;
    }
    Candidates walk = candidates_begin(ctx, lane, ROSTER_IDLE);
    /* A member's own locks do not hold it back, so with any of those each must look for itself. */
    for (Member *member; (ctx->team->locks || lane_claimable(ctx, lane, ANYONE, 1, NULL)) &&
                         (member = candidates_next(ctx, &walk));)
        if (lane_fits(ctx, lane, member))
            feed(ctx, member);
}

static bool can_be_woken_for(Context *ctx, const Lane *lane, const Member *member)
{
    return (member->roster == ROSTER_DORMANT || member->roster == ROSTER_CALLING) && !member->claim.task &&
           lane_fits(ctx, lane, member);
}

/* A parked member's own locks do not hold it back. */
static void wake_lock_holders(Context *ctx, const Lane *lane)
{
    Candidates walk = candidates_begin(ctx, lane, ROSTER_UNSET);
    for (Member *member; (member = candidates_next(ctx, &walk));)
        if (member->key && can_be_woken_for(ctx, lane, member) &&
            lane_claimable(ctx, lane, member->id, ctx->team->staff, NULL) >
                lane_claimable(ctx, lane, ANYONE, ctx->team->staff, NULL))
            member_wake(ctx, member, lane, true);
}

/* Starts one member for each task that those who are starting already will not take. */
static void wake_for(Context *ctx, const Lane *lane)
{
    if (lane->assignee) {
        Member *member = member_get(ctx, lane->assignee);
        if (can_be_woken_for(ctx, lane, member) && lane_claimable(ctx, lane, member->id, 1, NULL))
            member_wake(ctx, member, lane, true);
        return;
    }
    if (ctx->team->locks)
        wake_lock_holders(ctx, lane);
    int64_t unclaimed = lane_claimable(ctx, lane, ANYONE, ctx->team->staff, NULL);
    Candidates walk = candidates_begin(ctx, lane, ROSTER_STARTING);
    for (const Member *member; unclaimed > 0 && (member = candidates_next(ctx, &walk));)
        unclaimed -= !member->claim.task && lane_fits(ctx, lane, member);
    static const Roster SLEEPERS[] = {ROSTER_CALLING, ROSTER_DORMANT};
    for (size_t i = 0; i < G_N_ELEMENTS(SLEEPERS); i++) {
        walk = candidates_begin(ctx, lane, SLEEPERS[i]);
        for (Member *member; unclaimed > 0 && (member = candidates_next(ctx, &walk));)
            if (can_be_woken_for(ctx, lane, member))
                unclaimed -= member_wake(ctx, member, lane, true);
    }
}

static void answer_calls(Context *ctx, bool with_work)
{
    bool running = ctx->team->state == TEAM_RUNNING;
    SCAN_EACH (scan, ctx->store, roster_scan(ctx, ROSTER_CALLING)) {
        Member *member = member_at(ctx, &scan);
        bool has_turn = claim_needs_turn(&member->claim);
        bool has_work = has_turn || mail_calls_for(ctx, member);
        if (has_work == with_work && (running || has_turn))
            member_wake(ctx, member, NULL, has_work);
    }
}

static LaneList all_lanes(Context *ctx)
{
    LaneList lanes = {0};
    SCAN_EACH (scan, ctx->store, lanes_all(ctx))
        record_read(ctx, scan.key, &LANE_TYPE, LIST_PUSH(ctx->arena, &lanes));
    return lanes;
}

static void feed_hungry(Context *ctx)
{
    Agenda *agenda = &ctx->agenda;
    for (size_t i = 0; i < agenda->hungry.len; i++)
        feed(ctx, member_get(ctx, agenda->hungry.items[i]));
    agenda->hungry.len = 0;
    Member *lingering = agenda->lingering ? member_get(ctx, agenda->lingering) : NULL;
    agenda->lingering = 0;
    if (lingering && lingering->roster == ROSTER_IDLE && ctx->team->state == TEAM_RUNNING) {
        lingering->activity = ACTIVITY_BUSY;
        member_changed(ctx, lingering);
    }
}

void schedule(Context *ctx)
{
    Agenda *agenda = &ctx->agenda;
    feed_hungry(ctx);
    bool any_idle = !roster_is_empty(ctx, ROSTER_IDLE);
    bool any_asleep = !roster_is_empty(ctx, ROSTER_DORMANT) || !roster_is_empty(ctx, ROSTER_CALLING);
    for (size_t i = 0; any_asleep && !agenda->reconsider && i < agenda->started.len; i++)
        lanes_offer_passed_by(ctx, member_get(ctx, agenda->started.items[i]));
    agenda->started.len = 0;
    bool reconsider = agenda->reconsider, running = ctx->team->state == TEAM_RUNNING;
    LaneList lanes = {0};
    if (running && (any_idle || any_asleep))
        lanes = reconsider ? all_lanes(ctx) : agenda->offered;

    for (size_t i = 0; any_idle && i < lanes.len; i++)
        offer_to_idle(ctx, &lanes.items[i]);
    if (reconsider)
        answer_calls(ctx, true);
    for (size_t i = 0; any_asleep && i < lanes.len; i++)
        wake_for(ctx, &lanes.items[i]);
    if (reconsider)
        answer_calls(ctx, false);
    agenda->offered.len = 0;
    agenda->reconsider = false;
}
