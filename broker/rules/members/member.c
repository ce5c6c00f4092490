#include "broker/rules/members/member.h"

#include "base/clock.h"
#include "base/text.h"
#include "broker/rules/core/identity.h"
#include "broker/rules/core/timer.h"
#include "broker/rules/mail/approval.h"
#include "broker/rules/mail/mail.h"
#include "broker/rules/members/budget.h"
#include "broker/rules/members/fallback.h"
#include "broker/rules/members/host.h"
#include "broker/rules/members/invitation.h"
#include "broker/rules/members/placement.h"
#include "broker/rules/members/rate_limit.h"
#include "broker/rules/tasks/claim.h"
#include "broker/rules/tasks/lock.h"
#include "broker/rules/tasks/task.h"
#include "schemas/duties.h"

/* A member that lived this long was not crashing in a loop. */
#define HEALTHY_UPTIME MINUTE

enum {
    FIRST_BACK_OFF_MS = 100,
    BACK_OFF_FACTOR = 3,
    REASON_BYTES = 4096,
};

Scan roster_scan(Context *ctx, Roster roster)
{
    return scan_all(TEAM_KEY(ctx, TABLE_ROSTERS, roster));
}

static MemberState running_state(const Member *member)
{
    if (member->activity == ACTIVITY_STALLED)
        return MEMBER_STALLED;
    if (member->waiting_for && member->activity != ACTIVITY_BUSY)
        return MEMBER_WAITING;
    if (member->claim.task && member->claim.phase != PHASE_WORK)
        return member->claim.phase == PHASE_PLAN ? MEMBER_PLANNING : MEMBER_WAITING;
    return member->claim.task || member->activity == ACTIVITY_BUSY ? MEMBER_BUSY : MEMBER_IDLE;
}

static MemberState state_of(const Member *member)
{
    if (member_has_ended(member))
        return member->lifecycle == LIFE_FAILED ? MEMBER_FAILED : MEMBER_STOPPED;
    if (member_is_leaving(member))
        return MEMBER_DRAINING;
    if (member->lifecycle == LIFE_RUNNING || member->activity == ACTIVITY_TAKEN_OVER)
        return running_state(member);
    if (member->lifecycle == LIFE_STARTING)
        return MEMBER_STARTING;
    return member->lifecycle == LIFE_COLD && member->restarts.failures ? MEMBER_LOST : MEMBER_COLD;
}

static Roster roster_of(Context *ctx, const Member *member)
{
    const Mailbox *mailbox = mailbox_get(ctx, member->id);
    bool needs_turn = claim_needs_turn(&member->claim);
    if (member_has_ended(member))
        return ROSTER_UNSET;
    if (member_is_leaving(member))
        return ROSTER_WORKING;
    if (member->lifecycle == LIFE_STARTING)
        return ROSTER_STARTING;
    if (member->activity == ACTIVITY_TAKEN_OVER)
        return ROSTER_WORKING;
    if (member->lifecycle == LIFE_RUNNING) {
        if (member->hold && member->activity == ACTIVITY_IDLE)
            return ROSTER_RESTING;
        if (needs_turn || (mailbox->unread && !member->scheduling.awaits_task) ||
            member->activity != ACTIVITY_IDLE)
            return ROSTER_WORKING;
        return member->claim.task ? ROSTER_RESTING : ROSTER_IDLE;
    }
    if (member->deadline)
        return ROSTER_BACKING_OFF;
    if (member->hold)
        return ROSTER_UNSET;
    if (needs_turn || mail_should_start_member(ctx, member) || member->scheduling.spawned)
        return ROSTER_CALLING;
    return member->claim.task ? ROSTER_UNSET : ROSTER_DORMANT;
}

/*
 * A seated member could now be parked, so the scheduler must look again at any members that wait for a seat.
 */
static void offer_seat(Context *ctx, const Member *member)
{
    const Host *host = host_get(ctx, member->host_id);
    ctx->pending.reconsider |= host_is_full(host) || team_is_full(ctx->team);
    ctx->joined_hosts_changed |= host_is_full(host) && host_is_joined(host);
}

void member_update_roster(Context *ctx, Member *member)
{
    Roster roster = roster_of(ctx, member);
    /*
     * A member that was waiting only because it was spawned may now have work, and so may take another
     * member's seat.
     */
    ctx->pending.reconsider |= roster == ROSTER_CALLING;
    if (roster == member->scheduling.roster)
        return;
    if (member->scheduling.roster)
        index_remove(ctx, TEAM_KEY(ctx, TABLE_ROSTERS, member->scheduling.roster, member->scheduling.listed,
                                   member->id));
    bool has_started = member->scheduling.roster == ROSTER_STARTING && roster == ROSTER_IDLE;
    if (has_started)
        *LIST_PUSH(ctx->arena, &ctx->pending.started) = member->id;
    ctx->pending.reconsider |=
        (member->scheduling.roster == ROSTER_STARTING && !has_started) || roster == ROSTER_DORMANT;
    member->scheduling.roster = roster;
    idle_locks_note_change(ctx, member);
    member->scheduling.listed = ctx->team->events;
    if (roster)
        store_put_number(ctx->store,
                         TEAM_KEY(ctx, TABLE_ROSTERS, roster, member->scheduling.listed, member->id), 0);
    if (roster == ROSTER_IDLE)
        *LIST_PUSH(ctx->arena, &ctx->pending.newly_idle) = member->id;
    if ((roster == ROSTER_IDLE || roster == ROSTER_RESTING) && member->scheduling.seated)
        offer_seat(ctx, member);
    record_changed(ctx, member);
}

/* Sets the member's `hold` and `waiting_for`, or makes it fall back. Returns whether anything changed. */
static bool update_hold(Context *ctx, Member *member)
{
    if (!agent_converses(member->spec.agent) && !member->waiting_for && !member->questions)
        return false;
    bool may_wait = agent_converses(member->spec.agent) && !member_has_ended(member);
    const Approval *question = may_wait ? budget_question_for(ctx, member) : NULL;
    const RateLimit *limit = may_wait ? rate_limit_for(ctx, member) : NULL;
    const char *was_waiting_for = member->waiting_for, *obstacle = NULL;
    /* A member falls back only between turns, because a turn that is under way may still succeed. */
    bool fell_back = limit && limit->lasts && member->activity == ACTIVITY_IDLE &&
                     fallback_switch(ctx, member, limit->reason, &obstacle);
    if (fell_back)
        limit = rate_limit_for(ctx, member);
    member->hold = HOLD_UNSET;
    member->waiting_for = NULL;
    if (question) {
        member->hold = HOLD_BUDGET;
        member->waiting_for = arena_printf(ctx->arena, "more budget (approval %" PRId64 ")", question->id);
    } else if (limit) {
        member->hold = HOLD_RATE_LIMIT;
        member->waiting_for =
            arena_printf(ctx->arena, "%s%s%s", rate_limit_describe(ctx, limit),
                         obstacle ? "; it cannot fall back, as " : "", obstacle ? obstacle : "");
    } else if (member->activity == ACTIVITY_TAKEN_OVER) {
        member->waiting_for = "the user, who has taken over";
    } else if (member->questions) {
        member->waiting_for = "an answer";
    } else if (may_wait && member->activity == ACTIVITY_WAITING) {
        member->waiting_for = "a permission (see `lead approvals`)";
    } else if (may_wait && member->claim.rest_end) {
        member->waiting_for = "a message";
    }
    return fell_back || g_strcmp0(was_waiting_for, member->waiting_for) != 0;
}

void member_holds_update(Context *ctx)
{
    for (int64_t id = 1; id <= ctx->team->members; id++)
        if (update_hold(ctx, member_get(ctx, id)))
            member_changed(ctx, member_get(ctx, id));
}

void member_changed(Context *ctx, Member *member)
{
    if (member->scheduling.winding_down && member->activity == ACTIVITY_IDLE) {
        member->scheduling.winding_down = false;
        locks_release_all(ctx, member->id);
    }
    if (member->scheduling.hoards)
        idle_locks_note_change(ctx, member);
    update_hold(ctx, member);
    member->state = state_of(member);
    member->revision++;
    member_update_roster(ctx, member);
    record_changed(ctx, member);
    notify(ctx, TOPIC_MEMBER, member->id);
    team_touch(ctx);
}

void member_start(Context *ctx, Member *member, Host *host)
{
    assert_consistent(ctx, member->lifecycle == LIFE_COLD || member->lifecycle == LIFE_PARKED);
    assert_consistent(ctx, !member->host_id || member->host_id == host->id);
    if (!member->host_id) {
        member->incarnation++;
        host_place(ctx, host, member);
    }
    host_seat(ctx, member, !agent_is_shell(member->spec.agent));
    member->lifecycle = LIFE_STARTING;
    member->starts++;
    member->reason = NULL;
    member_event(ctx, member, EVENT_MEMBER_STARTING, member->host);
    member_changed(ctx, member);
}

void member_park(Context *ctx, Member *member)
{
    assert_consistent(ctx, member->lifecycle == LIFE_RUNNING && member->scheduling.seated);
    host_seat(ctx, member, false);
    member->lifecycle = LIFE_PARKED;
    member->scheduling.spawned = false;
    member->reason = "parked, so that another member can run";
    member_event(ctx, member, EVENT_MEMBER_PARKED, NULL);
    member_changed(ctx, member);
}

static void unplace(Context *ctx, Member *member)
{
    host_unplace(ctx, member);
    member->lifecycle = LIFE_COLD;
    member->activity = ACTIVITY_IDLE;
    member->key = NULL;
    member->pid = (Maybe){0};
    ctx->pending.review_lanes = true;
}

void member_recall(Context *ctx, Member *member)
{
    unplace(ctx, member);
    member_changed(ctx, member);
}

bool member_leave_if_drained(Context *ctx, Member *member)
{
    bool has_no_work = member->scheduling.roster == ROSTER_IDLE || member->lifecycle == LIFE_STARTING ||
                       member->lifecycle == LIFE_PARKED;
    if (!member->host_id || !has_no_work || member->claim.task || member_is_leaving(member))
        return false;
    const Host *host = host_get(ctx, member->host_id);
    if (!host->draining && host_is_selected_for(ctx, host, member))
        return false;
    const char *reason = host->draining ? "its host is draining" : "its host has other labels now";
    if (member->key)
        identity_revoke(ctx, member->key, reason);
    locks_release_all(ctx, member->id);
    member_event(ctx, member, EVENT_MEMBER_PARKED, reason);
    member_recall(ctx, member);
    return true;
}

static void clear_deadline(Context *ctx, Member *member)
{
    timer_move(ctx, member->lifecycle == LIFE_COLD ? TIMER_BACK_OFF : TIMER_SHUTDOWN, member->id,
               &member->deadline, 0);
}

static void give_up_claim(Context *ctx, const Member *member, bool was_intended, const char *reason)
{
    Task *task = task_get(ctx, member->claim.task);
    /* A command that has started may have had effects, so running it again always uses an attempt. */
    bool keeps_attempt = ctx->team->state == TEAM_STOPPING || member->claim.phase == PHASE_WAIT ||
                         (was_intended && !task->spec.command);
    if (!keeps_attempt) {
        claim_lose(ctx, task, was_intended ? "it was shut down" : reason);
        return;
    }
    task->attempts -= !task->spec.command;
    task_requeue(ctx, task, arena_printf(ctx->arena, "%s is gone", member->spec.name));
}

static void back_off(Context *ctx, Member *member)
{
    int64_t delay = FIRST_BACK_OFF_MS;
    for (int64_t i = 1; i < member->restarts.failures; i++)
        delay *= BACK_OFF_FACTOR;
    timer_move(ctx, TIMER_BACK_OFF, member->id, &member->deadline, delay);
    member_changed(ctx, member);
}

void member_lose_shim(Context *ctx, Member *member, const char *reason)
{
    bool was_intended = member_is_leaving(member) || ctx->team->state == TEAM_STOPPING;
    reason = arena_text(ctx->arena, text_tail(reason, REASON_BYTES));
    if (member->key)
        identity_revoke(ctx, member->key, was_intended ? "the worker has stopped" : reason);
    clear_deadline(ctx, member);
    unplace(ctx, member);
    if (!was_intended)
        member_event(ctx, member, EVENT_MEMBER_LOST, reason);
    ctx->hooks->shim_lost(ctx, member, was_intended);
    if (member->claim.task)
        give_up_claim(ctx, member, was_intended, reason);
    locks_release_all(ctx, member->id);
    approval_withdraw_for(ctx, member->id, QUESTION_SHUTDOWN);
    approval_withdraw_for(ctx, member->id, QUESTION_PERMISSION);
    approval_withdraw_for(ctx, member->id, QUESTION_AGENT);

    /*
     * A message has no limit on attempts, so the count of failures is not reset while mail is unread.
     * Otherwise a member that hangs on a message would be restarted for ever.
     */
    if (member->restarts.ready_at && ctx->command->clock - member->restarts.ready_at >= HEALTHY_UPTIME &&
        !mailbox_get(ctx, member->id)->unread)
        member->restarts.failures = 0;
    /*
     * A member is not restarted after a start that timed out, because each further try would take the whole
     * time-out again.
     */
    bool start_timed_out = member->restarts.timed_out;
    member->restarts.timed_out = false;
    member->restarts.ready_at = 0;
    member->stopping.shutdown = SHUTDOWN_UNSET;
    member->reason = reason;
    if (was_intended)
        member_finish(ctx, member, LIFE_STOPPED, NULL);
    else if (++member->restarts.failures >= LIMIT_START_FAILURES || start_timed_out)
        member_finish(ctx, member, LIFE_FAILED, reason);
    else
        back_off(ctx, member);
}

void member_fence_out(Context *ctx, Member *member, const char *reason)
{
    Task *task = member->claim.task ? task_get(ctx, member->claim.task) : NULL;
    member_lose_shim(ctx, member, reason);
    if (task)
        task->code.draft_fence = 0;
}

bool member_outlasts_lease(Context *ctx, Member *member)
{
    const Task *task = member->claim.task ? task_get(ctx, member->claim.task) : NULL;
    if (!task || !task_outlasts_lease(task) || member->lifecycle != LIFE_RUNNING)
        return false;
    if (member->claim.silence_end)
        return ctx->command->clock < member->claim.silence_end;
    member->claim.silence_end = ctx->command->clock + task_timeout(&task->spec);
    record_changed(ctx, member);
    const char *notice =
        arena_printf(ctx->arena,
                     "%s on %s has been silent for a lease, but its command may still run. Task %" PRId64
                     " waits up to %s for the result, unless you cancel or retry it",
                     member->spec.name, member->host, task->identity.id,
                     context_format_duration(ctx, task_timeout(&task->spec)));
    member_event(ctx, member, EVENT_MEMBER_STALLED, notice);
    mail_notify_lead(ctx, notice);
    return true;
}

void member_end_back_off(Context *ctx, Member *member)
{
    member->deadline = 0;
    member_changed(ctx, member);
}

void member_finish(Context *ctx, Member *member, Lifecycle end, const char *reason)
{
    g_assert(end == LIFE_STOPPED || end == LIFE_FAILED);
    assert_consistent(ctx, !member_has_ended(member) && ctx->team->staff > 0);
    assert_consistent(ctx, !member->host_id && !member->key && !member->claim.task);
    bool failed = end == LIFE_FAILED;
    clear_deadline(ctx, member);
    member->lifecycle = end;
    member->reason = reason = reason ? reason : member->stopping.dismissal;
    member->stopping.dismissal = NULL;
    budget_withdraw(ctx, BUDGET_MEMBER, member->id);
    ctx->team->staff--;
    if (member->spec.manual)
        invitation_end_for_member(ctx, member);
    ctx->pending.review_lanes = true;
    member_event(ctx, member, failed ? EVENT_MEMBER_FAILED : EVENT_MEMBER_STOPPED, reason);
    member_changed(ctx, member);
    mail_bounce_all(ctx, member);
    if (!failed)
        return;
    const char *how =
        member->restarts.failures < LIMIT_START_FAILURES
            ? "did not start"
            : arena_printf(ctx->arena, "has failed %d times in a row", (int)LIMIT_START_FAILURES);
    mail_notify_lead(ctx,
                     arena_printf(ctx->arena, "%s %s, and stays down: %s", member->spec.name, how, reason));
}

void member_revive(Context *ctx, Member *member)
{
    member->lifecycle = LIFE_COLD;
    member->activity = ACTIVITY_IDLE;
    member->reason = NULL;
    member->scheduling.spawned = member->stopping.forced = member->scheduling.awaits_task = false;
    member->restarts.failures = member->stopping.refusals = 0;
    ctx->team->staff++;
    assert_consistent(ctx, ctx->team->staff <= ctx->team->members);
    ctx->pending.review_lanes = true;
    member_changed(ctx, member);
}
