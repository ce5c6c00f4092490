#include "broker/rules/core/timer.h"

#include <string.h>

static Key timer_key(const Timer *timer)
{
    Key key = KEY(NO_TEAM, TABLE_TIMERS, timer->due, timer->kind, timer->team, timer->subject);
    return timer->key ? key_with_text(key, timer->key, strlen(timer->key)) : key;
}

void timer_set(Store *store, const Timer *timer)
{
    g_assert(timer->kind);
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
