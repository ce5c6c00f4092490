#include "broker/rules/teams/stop.h"

#include "base/clock.h"
#include "broker/rules/core/handlers.h"
#include "broker/rules/core/identity.h"
#include "broker/rules/core/scratchpad.h"
#include "broker/rules/core/timer.h"
#include "broker/rules/mail/approval.h"
#include "broker/rules/mail/mail.h"
#include "broker/rules/members/member.h"
#include "broker/rules/members/placement.h"
#include "broker/rules/members/rate_limit.h"
#include "broker/rules/members/shutdown.h"
#include "broker/rules/tasks/claim.h"
#include "broker/rules/tasks/lock.h"
#include "broker/rules/tasks/task.h"
#include "broker/rules/teams/team.h"

#define CANCEL_NOTE_FILE "plan.md"

static void enter_state(Context *ctx, TeamState state, EventKind event, const char *text)
{
    assert_consistent(ctx, state > ctx->team->state);
    ctx->team->state = state;
    timer_move(ctx, TIMER_DRAIN, 0, &ctx->team->stopping.drain_end,
               state == TEAM_DRAINING ? ctx->team->spec.drain : 0);
    event_add(ctx, (Event){.type = event, .text = text});
}

/* Stuck tasks stay pending, because they record why the work could not be done. */
void stop_visit_to_defer(Context *ctx, const Key *row, G_GNUC_UNUSED int64_t subject)
{
    Task *task = task_get(ctx, key_last_number(row));
    if (!task->stuck)
        task_end(ctx, task, TASK_DEFERRED);
}

/* Returns whether there was any task to defer. */
static bool defer_pending(Context *ctx)
{
    if (ctx->team->counts.pending == ctx->team->counts.stuck)
        return false;
    walk_rows(ctx, WALK_DEFER, tasks_with_status(ctx, TASK_PENDING).prefix, 0);
    return true;
}

static const char *why_cancelled(Context *ctx)
{
    return ctx->team->timed_out ? arena_printf(ctx->arena, "the team timed out after %s",
                                               context_format_duration(ctx, ctx->team->spec.timeout))
                                : "the team was cancelled";
}

void stop_visit_to_cancel(Context *ctx, const Key *row, G_GNUC_UNUSED int64_t subject)
{
    Task *task = task_get(ctx, key_last_number(row));
    claim_revoke(ctx, task);
    task->swept = true;
    task->end.error = why_cancelled(ctx);
    task_end(ctx, task, TASK_CANCELLED);
}

void stop_visit_to_kill(Context *ctx, const Key *row, G_GNUC_UNUSED int64_t subject)
{
    shutdown_kill(ctx, member_get(ctx, key_last_number(row)));
}

static void cancel_team(Context *ctx)
{
    walk_rows(ctx, WALK_CANCEL, tasks_with_status(ctx, TASK_PENDING).prefix, 0);
    walk_rows(ctx, WALK_CANCEL, tasks_with_status(ctx, TASK_IN_PROGRESS).prefix, 0);
    walk_members(ctx, WALK_KILL);
    const char *time = arena_take(ctx->arena, time_format(ctx->command->now));
    scratchpad_append(ctx, CANCEL_NOTE_FILE,
                      arena_printf(ctx->arena, "\nCancelled at %s: %s.\n", time, why_cancelled(ctx)));
}

void stop_visit_to_ask(Context *ctx, const Key *row, G_GNUC_UNUSED int64_t subject)
{
    shutdown_ask(ctx, member_get(ctx, key_last_number(row)), "The team is stopping.",
                 ctx->team->stopping.forced);
}

static void ask_members_to_stop(Context *ctx)
{
    defer_pending(ctx);
    walk_members(ctx, WALK_ASK_TO_STOP);
}

void stop_begin(Context *ctx, StopMode mode, bool force)
{
    Team *team = ctx->team;
    bool newly_forced = force && !team->stopping.forced;
    team->stopping.forced |= force;
    team_touch(ctx);
    if (team->stopping.stop == STOP_CANCEL)
        return;
    if (mode == STOP_DRAIN && team->state != TEAM_STOPPING) {
        team->stopping.stop = mode;
        if (team->state == TEAM_RUNNING)
            enter_state(ctx, TEAM_DRAINING, EVENT_TEAM_DRAINING, NULL);
        return;
    }
    bool starts_stopping = team->state != TEAM_STOPPING;
    if (starts_stopping || mode == STOP_CANCEL)
        team->stopping.stop = mode;
    if (starts_stopping)
        enter_state(ctx, TEAM_STOPPING, EVENT_TEAM_STOPPING, enum_name(&STOP_MODE_TYPE, mode));
    if (mode == STOP_CANCEL)
        cancel_team(ctx);
    else if (starts_stopping || newly_forced)
        ask_members_to_stop(ctx);
}

void stop_time_out(Context *ctx)
{
    /* No task is running, so the time-out does not change the outcome, and only ends the members. */
    if (ctx->team->state == TEAM_STOPPING && !ctx->team->counts.in_progress) {
        walk_members(ctx, WALK_KILL);
        return;
    }
    ctx->team->timed_out = true;
    stop_begin(ctx, STOP_CANCEL, true);
}

/* An audit's check is excused if it is silenced, or if its problem is not news. */
static bool has_unexcused(Context *ctx, TaskStatus status)
{
    SCAN_EACH (scan, ctx->store, tasks_with_status(ctx, status))
        if (!task_get(ctx, key_last_number(&scan.key))->audit.excused)
            return true;
    return false;
}

/* The tasks that are still pending are all stuck. */
static Outcome outcome_of(Context *ctx)
{
    const Team *team = ctx->team;
    if (team->stopping.stop == STOP_CANCEL || team->merging_after == OUTCOME_CANCELLED)
        return OUTCOME_CANCELLED;
    if (team->alarms || has_unexcused(ctx, TASK_FAILED) || has_unexcused(ctx, TASK_PENDING))
        return OUTCOME_FAILED;
    return team->counts.deferred ? OUTCOME_CANCELLED : OUTCOME_COMPLETED;
}

static void archive_team(Context *ctx)
{
    Team *team = ctx->team;
    assert_consistent(ctx, !team->counts.in_progress && !team->seated);
    approvals_withdraw_all(ctx);
    rate_limits_clear(ctx);
    team->outcome = outcome_of(ctx);
    team->ended_at = ctx->command->now;
    team_set_live(ctx, false);
    identity_revoke(ctx, host_get(ctx, team->host)->key, WORK_OVER_MESSAGE);
    enter_state(ctx, TEAM_ARCHIVED, EVENT_TEAM_ARCHIVED, enum_name(&OUTCOME_TYPE, team->outcome));
    notify(ctx, TOPIC_WHOLE_TEAM, 0);
}

/* Whether some member will do something without the lead's help. */
static bool anyone_active(Context *ctx, bool only_claims)
{
    static const Roster ROSTERS[] = {ROSTER_WORKING, ROSTER_STARTING, ROSTER_CALLING, ROSTER_BACKING_OFF};
    for (size_t i = 0; i < G_N_ELEMENTS(ROSTERS); i++) {
        SCAN_EACH (scan, ctx->store, roster_scan(ctx, ROSTERS[i])) {
            const Member *member = member_get(ctx, key_last_number(&scan.key));
            if (member->activity == ACTIVITY_WAITING)
                continue;
            bool reachable = member->host_id || best_host_for(ctx, member, NULL);
            if (reachable && (claim_needs_turn(&member->claim) ||
                              (!only_claims && (member->scheduling.roster == ROSTER_WORKING ||
                                                mail_should_start_member(ctx, member)))))
                return true;
        }
    }
    return false;
}

static bool anyone_starting(Context *ctx)
{
    return store_has_any(ctx->store, roster_scan(ctx, ROSTER_STARTING).prefix) ||
           store_has_any(ctx->store, roster_scan(ctx, ROSTER_BACKING_OFF).prefix);
}

static bool has_open_tasks(const Team *team)
{
    return team->counts.in_progress || team->counts.pending > team->counts.stuck;
}

static bool advance_to_end_of_run(Context *ctx)
{
    const Team *team = ctx->team;
    if (!has_open_tasks(team)) {
        if (anyone_active(ctx, false))
            return false;
        stop_begin(ctx, STOP_NOW, false);
        return true;
    }
    /*
     * No member is working, so nothing would release the idle members' locks, which tasks may be waiting for.
     */
    if (!team->locks || team->counts.in_progress || anyone_active(ctx, false) || anyone_starting(ctx))
        return false;
    for (int64_t id = 1; id <= team->members; id++)
        locks_release_all(ctx, id);
    return true;
}

bool stop_advance(Context *ctx)
{
    switch (ctx->team->state) {
    case TEAM_RUNNING:
        return (ctx->team->spec.one_run || ctx->team->merging_after) && advance_to_end_of_run(ctx);
    case TEAM_DRAINING:
        if (anyone_active(ctx, true))
            return false;
        stop_begin(ctx, STOP_NOW, false);
        return true;
    case TEAM_STOPPING:
        if (ctx->team->staff)
            return false;
        if (!defer_pending(ctx))
            archive_team(ctx);
        return true;
    default:
        return false;
    }
}

static bool check_no_member_runs(Context *ctx, bool host_gone, GError **error)
{
    for (int64_t id = 1; id <= ctx->team->members; id++) {
        const Member *member = member_get(ctx, id);
        if (member->key && !(host_gone && member->host_id == ctx->team->host))
            return fail(error, ERROR_CONFLICT,
                        "%s is still running; `lead stop` shuts the members down first", member->spec.name);
    }
    return true;
}

HANDLER(team_stop, TeamStop, TeamView)
{
    if (request->mode == STOP_DELETE && !check_no_member_runs(ctx, request->host_gone, error))
        return false;
    stop_begin(ctx, request->mode, request->force);
    team_settle(ctx);
    *reply = team_view(ctx, ctx->team);
    return true;
}

static bool check_wait_is_over(Context *ctx, const TeamWait *request, bool *is_over, GError **error)
{
    *is_over = !request->archived && (request->tasks.len || !has_open_tasks(ctx->team));
    LIST_EACH (id, request->tasks) {
        const Task *task = task_find(ctx, *id, error);
        if (!task)
            return false;
        *is_over = *is_over && task_has_ended(task);
    }
    *is_over = *is_over || ctx->team->state == TEAM_ARCHIVED;
    return true;
}

bool team_is_blocked(Context *ctx)
{
    if (!ctx->team->open_approvals || anyone_starting(ctx) || rate_limits_remain(ctx))
        return false;
    /* An agent goes on by itself when its question is not answered. */
    if (approvals_count(ctx, QUESTION_AGENT))
        return false;
    if (ctx->team->state != TEAM_STOPPING)
        return !anyone_active(ctx, false);
    /*
     * A stopping team is blocked only if each remaining member has refused to shut down, and the lead is
     * being asked about that refusal.
     */
    return ctx->team->staff <= approvals_count(ctx, QUESTION_SHUTDOWN);
}

HANDLER(team_wait, TeamWait, Standstill)
{
    bool is_over;
    if (!check_wait_is_over(ctx, request, &is_over, error))
        return false;
    reply->blocked = !is_over && request->or_blocked && team_is_blocked(ctx);
    if (!is_over && !reply->blocked)
        return wait_for(ctx, TOPIC_TEAM, 0);
    reply->view = team_view(ctx, ctx->team);
    return true;
}
