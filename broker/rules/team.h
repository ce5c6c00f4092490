/* Teams. The other rules act on the current one, `ctx->team`. */
#pragma once

#include "base/clock.h"
#include "broker/rules/context.h"

#define DEFAULT_LEASE (30 * SECOND)

Team *team_get(Context *ctx, int64_t id);
Charter *team_charter(Context *ctx);
/* Makes it the current one, after settling the one that was. */
void team_enter(Context *ctx, int64_t id);
/*
 * Works off the agenda: tasks become ready or stuck, members get them or are started, a stop goes on. It is
 * called after every write; a handler whose reply should show the outcome calls it first.
 */
void team_settle(Context *ctx);
/* After the command: settles the current team and, if a joined host has changed, all the others. */
void teams_settle(Context *ctx);
/* The last number of each key is a team. */
Scan teams_live(void);
TeamView team_view(Context *ctx, const Team *team);

/* Counts it among the live teams and starts its time-out, or undoes both. */
void team_set_live(Context *ctx, bool live);
/* Its directory has another path now. */
void team_move(Context *ctx, const char *directory);
bool team_check_room(Context *ctx, int64_t more_members, GError **error);
