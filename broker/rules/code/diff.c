/* Handles the lead's request to see a member's worktree (a DiffWish), and the shim's answer. */
#include "broker/rules/core/handlers.h"
#include "broker/rules/members/member.h"

static WorktreeDiff *last_answer(Context *ctx, const Member *member)
{
    return record_ensure(ctx, TEAM_KEY(ctx, TABLE_DIFFS, member->id), &WORKTREE_DIFF_TYPE);
}

static int64_t serial_of(const DiffWish *wish)
{
    return wish ? wish->serial : 0;
}

HANDLER(diff_ask, DiffAsk, DiffWish)
{
    Member *member = member_find(ctx, request->name, error);
    if (!member)
        return false;
    DiffWish *wish = ARENA_NEW(ctx->arena, DiffWish);
    *wish = (DiffWish){request->options,
                       .serial =
                           MAX(serial_of(member->diff_wish), serial_of(last_answer(ctx, member)->wish)) + 1};
    *reply = *wish;
    if (!member->key || !member->spec.worktree)
        return true;
    member->diff_wish = wish;
    member_changed(ctx, member);
    return true;
}

HANDLER(diff_put, DiffPut, Nothing)
{
    Member *self = ctx->self;
    WorktreeDiff *stored = last_answer(ctx, self);
    int64_t serial = serial_of(request->answer.wish);
    /* An answer that is outdated, or that nobody has asked for, is ignored. */
    if (serial <= serial_of(stored->wish) || serial > serial_of(self->diff_wish))
        return true;
    *stored = request->answer;
    record_changed(ctx, stored);
    if (serial == self->diff_wish->serial)
        self->diff_wish = NULL;
    member_changed(ctx, self);
    return true;
}

HANDLER(diff_get, DiffGet, WorktreeDiff)
{
    const Member *member = member_find(ctx, request->name, error);
    if (!member)
        return false;
    const WorktreeDiff *stored = last_answer(ctx, member);
    if (serial_of(stored->wish) >= request->serial)
        *reply = *stored;
    else if (member->key && member->diff_wish)
        return wait_for(ctx, TOPIC_MEMBER, member->id);
    return true;
}
