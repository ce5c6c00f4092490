#include "broker/rules/hold.h"

#include "base/clock.h"
#include "broker/rules/budget.h"
#include "broker/rules/mail.h"
#include "broker/rules/member.h"
#include "broker/rules/timer.h"

#define FIRST_WAIT (2 * SECOND)
#define LONGEST_GUESS (10 * MINUTE)
#define LONGEST_WAIT (7 * DAY)

static Key back_off_key(Context *ctx, int64_t id)
{
    return TEAM_KEY(ctx, TABLE_BACK_OFFS, id);
}

static BackOff *back_off_find(Context *ctx, const char *agent)
{
    return agent_converses(agent) ? record_find(ctx, back_off_key(ctx, g_str_hash(agent)), &BACK_OFF_TYPE)
                                  : NULL;
}

bool hold_derive(Context *ctx, Member *member)
{
    if (!agent_converses(member->spec.agent) && !member->waiting_for)
        return false;
    bool may_wait = agent_converses(member->spec.agent) && !member_has_ended(member);
    const Approval *question = may_wait ? budget_question_for(ctx, member) : NULL;
    const BackOff *back_off = may_wait ? back_off_find(ctx, member->spec.agent) : NULL;
    const char *before = member->waiting_for;
    member->hold = HOLD_UNSET;
    member->waiting_for = NULL;
    if (question) {
        member->hold = HOLD_BUDGET;
        member->waiting_for = arena_printf(ctx->arena, "more budget (approval %" PRId64 ")", question->id);
    } else if (back_off && back_off->deadline) {
        member->hold = HOLD_RATE_LIMIT;
        member->waiting_for = back_off->reason;
    } else if (may_wait && member->activity == ACTIVITY_WAITING) {
        member->waiting_for = "a permission (see `lead approvals`)";
    } else if (may_wait && member->claim.rest_end) {
        member->waiting_for = "a message";
    }
    return g_strcmp0(before, member->waiting_for) != 0;
}

void holds_review(Context *ctx)
{
    for (int64_t id = 1; id <= ctx->team->members; id++)
        if (hold_derive(ctx, member_get(ctx, id)))
            member_changed(ctx, member_get(ctx, id));
}

static int64_t guess_wait(int64_t strikes)
{
    int64_t wait = FIRST_WAIT;
    while (strikes-- > 0 && wait < LONGEST_GUESS)
        wait *= 2;
    return MIN(wait, LONGEST_GUESS);
}

void back_off_begin(Context *ctx, const char *agent, const char *cause, int64_t retry_after)
{
    BackOff *back_off = record_ensure(ctx, back_off_key(ctx, g_str_hash(agent)), &BACK_OFF_TYPE);
    /* Members that were in a turn when the wait began meet the same limit. */
    if (back_off->deadline >= ctx->command->clock + MAX(retry_after, 1))
        return;
    int64_t wait = CLAMP(retry_after, back_off->deadline ? 1 : guess_wait(back_off->strikes), LONGEST_WAIT);
    bool is_news = !back_off->strikes || wait > LONGEST_GUESS;
    back_off->strikes += !back_off->deadline;
    back_off->reason = arena_printf(ctx->arena, "a rate limit, until %s: %s",
                                    arena_take(ctx->arena, time_format(ctx->command->now + wait)), cause);
    timer_move(ctx, TIMER_RATE_LIMIT, g_str_hash(agent), &back_off->deadline, wait);
    record_changed(ctx, back_off);
    member_event(ctx, ctx->self, EVENT_RATE_LIMITED, back_off->reason);
    if (is_news)
        mail_notify_lead(
            ctx, arena_printf(ctx->arena, "The members on %s are waiting for %s", agent, back_off->reason));
    holds_review(ctx);
}

void back_off_end(Context *ctx, int64_t id)
{
    BackOff *back_off = record_need(ctx, back_off_key(ctx, id), &BACK_OFF_TYPE);
    back_off->deadline = 0;
    record_changed(ctx, back_off);
    holds_review(ctx);
}

void back_off_forgive(Context *ctx, const char *agent)
{
    BackOff *back_off = back_off_find(ctx, agent);
    if (!back_off || back_off->deadline || !back_off->strikes)
        return;
    back_off->strikes = 0;
    record_changed(ctx, back_off);
}

bool back_offs_remain(Context *ctx)
{
    for (int64_t id = 1; id <= ctx->team->members; id++) {
        const char *agent = member_get(ctx, id)->spec.agent;
        const BackOff *back_off = back_off_find(ctx, agent);
        if (back_off && back_off->deadline)
            return true;
    }
    return false;
}

void back_offs_clear(Context *ctx)
{
    for (int64_t id = 1; id <= ctx->team->members; id++) {
        const char *agent = member_get(ctx, id)->spec.agent;
        BackOff *back_off = back_off_find(ctx, agent);
        if (!back_off)
            continue;
        timer_move(ctx, TIMER_RATE_LIMIT, g_str_hash(agent), &back_off->deadline, 0);
        back_off->strikes = 0;
        record_changed(ctx, back_off);
    }
}
