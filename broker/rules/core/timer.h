/* Timers are stored deadlines. They run on a clock that counts only the broker's running time. */
#pragma once

#include "broker/rules/core/records.h"

void timer_set(Store *store, const Timer *timer);
/*
 * Moves a deadline of the current team, which a record keeps in `*due`, to `delay` from now. A delay of 0
 * removes it.
 */
void timer_move(Context *ctx, TimerKind kind, int64_t subject, int64_t *due, int64_t delay);
/* Like timer_move, for a timer of any team or of none. `timer.due` is ignored. */
void timer_move_for(Context *ctx, Timer timer, int64_t *due, int64_t delay);
