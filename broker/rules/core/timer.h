/* Deadlines. */
#pragma once

#include "broker/rules/core/records.h"

void timer_set(Store *store, const Timer *timer);
/*
 * For a deadline of the current team that a record keeps in `*due`: replaces it with one after `delay`, or
 * with none if that is 0.
 */
void timer_move(Context *ctx, TimerKind kind, int64_t subject, int64_t *due, int64_t delay);
/* The same, for a timer of any team or none. Its `due` is ignored. */
void timer_move_for(Context *ctx, Timer timer, int64_t *due, int64_t delay);
