#include "broker/rules/hoard.h"

#include "broker/rules/lane.h"
#include "broker/rules/lock.h"
#include "broker/rules/member.h"
#include "broker/rules/task.h"

void hoard_suspect(Context *ctx, const Member *member)
{
    if (!ctx->team->spec.one_run && (ctx->team->locks || member->hoards))
        *LIST_PUSH(ctx->arena, &ctx->agenda.suspects) = member->id;
}

bool hoards_review(Context *ctx)
{
    bool changed = false;
    if (ctx->team->state != TEAM_RUNNING)
        return false;
    LIST_EACH (id, ctx->agenda.suspects) {
        Member *member = member_get(ctx, *id);
        bool hoards = (member->roster == ROSTER_IDLE || member->roster == ROSTER_DORMANT) &&
                      store_has_any(ctx->store, TEAM_KEY(ctx, TABLE_MEMBER_LOCKS, member->id));
        changed |= hoards || member->hoards;
        member->hoards = hoards;
        record_changed(ctx, member);
    }
    ctx->agenda.suspects.len = 0;
    if (changed)
        lanes_reconsider_locking_tasks(ctx);
    return changed;
}

/* If the task fits the holder, that will take it. */
static bool is_hoarded(Context *ctx, const Lock *lock, const void *lane)
{
    const Member *holder = member_get(ctx, lock->member);
    return holder->hoards && !lane_fits(ctx, lane, holder);
}

const char *hoard_blame(Context *ctx, const Task *task)
{
    if (!ctx->team->locks || !task->spec.paths.len)
        return NULL;
    Lane lane = lane_of(ctx, task);
    Lock lock;
    if (!locks_find(ctx, task->spec.paths, is_hoarded, &lane, &lock))
        return NULL;
    return arena_printf(ctx->arena,
                        "%s is idle, and keeps %s locked; `lead lock release --owner %s` frees it",
                        lock.owner, lock.path, lock.owner);
}
