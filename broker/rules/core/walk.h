/*
 * A walk is a loop that may outlast its command. It runs at once for as long as the command's slice has room.
 * The rest is stored with the team, and later slices go on with it: see broker/rules/slices.h.
 *
 * So the code that follows a walk must not rely on the walk having ended, and a walk cannot refuse. Walks run
 * in the order in which they began, and tasks are evaluated only when no walk is left.
 */
#pragma once

#include "broker/rules/core/records.h"

/* What a walk does with one row. slices.c has the action of each WalkKind. */
typedef void WalkAction(Context *ctx, const Key *row, int64_t subject);

/* Visits the rows with this prefix. Rows may be written and deleted meanwhile. */
void walk_rows(Context *ctx, WalkKind kind, Key prefix, int64_t subject);
/* Visits the keys of the team's members, from the last to the first. */
void walk_members(Context *ctx, WalkKind kind);
/* Goes on with the walks that are left. It visits at least one row, so that every slice makes progress. */
void walks_resume(Context *ctx);

/* Gives the command its whole budget again, as each team has a budget of its own. */
void slice_begin(Context *ctx);

static inline bool slice_has_room(const Context *ctx)
{
    return store_work(ctx->store) < ctx->work_limit;
}

/* Whether some work has been put off, so that the team cannot be settled in this slice. */
static inline bool slice_is_cut_short(const Context *ctx)
{
    return ctx->pending.walks.len || ctx->pending.interrupted;
}

/* The team's work that waits for a later slice, or NULL. */
static inline Unfinished *unfinished_find(Context *ctx, int64_t team)
{
    return record_load(ctx, SHORT_KEY(NO_TEAM, TABLE_UNFINISHED, team), &UNFINISHED_TYPE, ABSENT_IS_NULL);
}

/* Whether the team has another command's unfinished work, so that this command may not enter it. */
bool team_is_busy(Context *ctx, int64_t team);
/*
 * Call this on entering a team. It takes up the work that this command has left there. If the team is busy,
 * the command is undone instead, and waits until the team's work is finished.
 */
void unfinished_take_up(Context *ctx);

/*
 * Undoes the command, and has the server apply it again between other batches. This is for a long search on
 * whose result a refusal depends, so that it cannot be a walk. The search keeps its state in Command.memos.
 */
G_NORETURN void command_try_again(Context *ctx);
