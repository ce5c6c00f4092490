#include "broker/rules/timer.h"

#include <string.h>

#include "broker/rules/access.h"
#include "broker/rules/claim.h"
#include "broker/rules/handlers.h"
#include "broker/rules/host.h"
#include "broker/rules/invitation.h"
#include "broker/rules/member.h"
#include "broker/rules/rate_limit.h"
#include "broker/rules/session.h"
#include "broker/rules/shutdown.h"
#include "broker/rules/stop.h"
#include "broker/rules/team.h"

static Key timer_key(const Timer *timer)
{
    Key key = KEY(NO_TEAM, TABLE_TIMERS, timer->due, timer->kind, timer->team, timer->subject);
    return timer->key ? key_with_text(key, timer->key, strlen(timer->key)) : key;
}

void timer_set(Store *store, const Timer *timer)
{
    store_put(store, timer_key(timer), &TIMER_TYPE, timer);
}

void timer_move(Context *ctx, TimerKind kind, int64_t subject, int64_t *due, int64_t delay)
{
    timer_move_for(ctx, (Timer){.kind = kind, .team = ctx->team->id, .subject = subject}, due, delay);
}

void timer_move_for(Context *ctx, Timer timer, int64_t *due, int64_t delay)
{
    timer.due = *due;
    if (timer.due)
        store_delete(ctx->store, timer_key(&timer));
    timer.due = *due = delay ? ctx->command->clock + delay : 0;
    if (timer.due)
        timer_set(ctx->store, &timer);
}

int64_t rules_next_deadline(Store *store)
{
    Scan scan = scan_all(KEY(NO_TEAM, TABLE_TIMERS));
    return scan_next(store, &scan) ? key_number(&scan.key, 0) : INT64_MAX;
}

bool rules_keep_time(Store *store)
{
    SCAN_EACH (scan, store, scan_all(KEY(NO_TEAM, TABLE_TIMERS))) {
        int64_t kind = key_number(&scan.key, 1);
        if (kind != TIMER_SESSION && kind != TIMER_FORGET_KEY)
            return true;
    }
    return false;
}

static void fire(Context *ctx, const Timer *timer)
{
    switch (timer->kind) {
    case TIMER_SESSION:
        session_expire(ctx, timer);
        break;
    case TIMER_FORGET_KEY:
        identity_forget(ctx, timer->key);
        break;
    case TIMER_BACK_OFF:
        member_end_back_off(ctx, member_get(ctx, timer->subject));
        break;
    case TIMER_SHUTDOWN:
        shutdown_escalate(ctx, member_get(ctx, timer->subject));
        break;
    case TIMER_DRAIN:
        stop_begin(ctx, STOP_NOW, false);
        break;
    case TIMER_RUN:
        stop_time_out(ctx);
        break;
    case TIMER_RATE_LIMIT:
        rate_limits_expire(ctx, timer->subject);
        break;
    case TIMER_REST:
        claim_end_rest(ctx, member_get(ctx, timer->subject));
        break;
    case TIMER_INVITATION:
        invitation_expire(ctx, timer->key);
        break;
    case TIMER_FORGET_HOST:
        host_forget(ctx, host_get(ctx, timer->subject));
        break;
    case TIMER_UNSET:
        break;
    }
}

HANDLER(timer_fire, TimerFire, Nothing)
{
    Scan scan = scan_all(KEY(NO_TEAM, TABLE_TIMERS));
    if (!scan_next(ctx->store, &scan) || key_number(&scan.key, 0) > ctx->command->clock)
        return true;
    Timer timer;
    record_read(ctx, scan.key, &TIMER_TYPE, &timer);
    store_delete(ctx->store, scan.key);
    if (timer.team) {
        team_enter(ctx, timer.team);
        /* A wait may hang on the deadline itself, also when its end changes no member or task. */
        team_touch(ctx);
    }
    fire(ctx, &timer);
    return true;
}
