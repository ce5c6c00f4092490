/*
 * Large work is done in slices, so that no command holds up the other teams. A command has a budget, which
 * counts the rows that it touches. What does not fit is stored as the team's Unfinished record, and the
 * server sends `slice_run` until that record is gone. Meanwhile the command's reply is held back, and every
 * other command for the team waits. So nobody sees the work half done, and after a crash the work only goes
 * on.
 */
#pragma once

#include "broker/rules/core/walk.h"

/* Calls the action of the walk's kind. */
void slice_visit_row(Context *ctx, const Walk *walk, const Key *row);
/* Call this after settling a team. It stores what is left to do, or deletes the record if nothing is. */
void slice_end(Context *ctx);
/*
 * Call this when a write in `team` has been settled. If the reply shows the outcome of work that
 * was put off, the reply is brought up to date, or is held back until that is possible.
 */
void slice_prepare_reply(Context *ctx, int64_t team, Op op, void *reply);
/* Call this for a repeated write. It makes the write wait if its reply is still held back. */
void slice_hold_repeat(Store *store, const Command *command, Applied *applied, Arena *arena);
