#include "broker/rules/tasks/lane.h"

#include "broker/rules/members/candidates.h"
#include "broker/rules/members/placement.h"
#include "broker/rules/tasks/queue.h"
#include "broker/rules/tasks/task.h"

enum {
    /* Beyond this many, the scheduler looks at every lane, so that the list stays quick to search. */
    MAX_OFFERED_LANES = 32,
};

static const char *join_lines(Context *ctx, TextList texts)
{
    g_autoptr(GString) joined = g_string_new(NULL);
    LIST_EACH (text, texts)
        g_string_append_printf(joined, "%s\n", *text);
    return arena_text(ctx->arena, joined->str);
}

Lane lane_of(Context *ctx, const Task *task)
{
    Lane lane = {
        .assignee = task->assignee_id,
        .shell = task->spec.command != NULL,
        .check = task->spec.check != NULL,
        .role = task->assignee_id ? NULL : task->spec.role,
        .hosts = task->spec.hosts,
    };
    /* The two flags and the level are packed into one number, so that the common lanes need no hashing. */
    lane.hash = lane.shell + 2 * lane.check + 4 * task->scheduling.level;
    if (lane.role || lane.hosts.len)
        lane.hash = text_hash(arena_printf(ctx->arena, "%" PRId64 " %s\n%s", lane.hash,
                                           lane.role ? context_fold_name(ctx, lane.role) : "",
                                           join_lines(ctx, lane.hosts)));
    return lane;
}

/* Like lane_fits, but ignores the member's host. */
static bool is_lane_for_member(const Lane *lane, const Member *member)
{
    if (member->spec.leads || lane->shell != (agent_is_shell(member->spec.agent)))
        return false;
    if (lane->assignee)
        return lane->assignee == member->id;
    return !member->spec.on_call && member_has_role(member, lane->role);
}

bool lane_fits(Context *ctx, const Lane *lane, const Member *member)
{
    return is_lane_for_member(lane, member) &&
           (!member->host_id || host_suits(ctx, host_get(ctx, member->host_id), lane));
}

Scan lanes_of_assignee(Context *ctx, int64_t assignee)
{
    return scan_all(TEAM_KEY(ctx, TABLE_LANES, assignee));
}

Scan lanes_all(Context *ctx)
{
    return scan_all(TEAM_KEY(ctx, TABLE_LANES));
}

static Key lane_key(Context *ctx, const Lane *lane)
{
    return TEAM_KEY(ctx, TABLE_LANES, lane->assignee, lane->hash);
}

/* Returns why a member that fits the lane cannot take its tasks, or NULL if it can, now or later. */
static const char *why_unable(Context *ctx, const Member *member, const Lane *lane)
{
    const char *name = member->spec.name, *reason = NULL;
    if (member->lifecycle == LIFE_FAILED)
        return arena_printf(ctx->arena, "%s has failed, and stays down until it is spawned again: %s", name,
                            member->reason);
    if (member->lifecycle == LIFE_STOPPED && member->reason)
        return arena_printf(ctx->arena, "%s has stopped: %s", name, member->reason);
    if (member->lifecycle == LIFE_STOPPED)
        return arena_printf(ctx->arena, "%s has stopped; spawn it again, or give the task to another", name);
    /* A manual member may still be started by the user until its token expires. */
    if (member->spec.manual && !member->host_id)
        return NULL;
    return hosts_for(ctx, member, lane, &reason).len ? NULL : reason;
}

static const char *why_stuck(Context *ctx, const Lane *lane)
{
    const char *needed_member =
        lane->shell ? "a shell member, as it has a command" : "an agent, as it has no command";
    if (lane->assignee) {
        const Member *owner = member_get(ctx, lane->assignee);
        return is_lane_for_member(lane, owner)
                   ? why_unable(ctx, owner, lane)
                   : arena_printf(ctx->arena, "its owner, %s, cannot take it: it needs %s", owner->spec.name,
                                  needed_member);
    }
    const char *reason = NULL;
    Candidates walk = candidates_begin(ctx, lane, ROSTER_UNSET);
    for (const Member *member; (member = candidates_next(ctx, &walk));)
        if (is_lane_for_member(lane, member) && !(reason = why_unable(ctx, member, lane)))
            return NULL;
    if (reason)
        return reason;
    if (lane->role)
        return arena_printf(ctx->arena, "no member fits: it needs the role %s, and %s", lane->role,
                            needed_member);
    return arena_printf(ctx->arena, "no member fits: it needs %s", needed_member);
}

static bool is_same_lane(const Lane *first, const Lane *second)
{
    return first->assignee == second->assignee && first->hash == second->hash;
}

static void offer_lane(Context *ctx, const Lane *lane)
{
    LaneList *offered = &ctx->pending.offered;
    LIST_EACH (other, *offered)
        if (is_same_lane(other, lane))
            return;
    if (offered->len < MAX_OFFERED_LANES)
        *LIST_PUSH(ctx->arena, offered) = *lane;
    else
        ctx->pending.reconsider = true;
}

void lanes_offer_unserved(Context *ctx, const Member *member)
{
    Lane served_lane =
        member->claim.task ? lane_of(ctx, task_get(ctx, member->claim.task)) : (Lane){.assignee = member->id};
    SCAN_EACH (scan, ctx->store, lanes_of_assignee(ctx, ANYONE)) {
        Lane lane;
        record_read(ctx, scan.key, &LANE_TYPE, &lane);
        if (!is_same_lane(&lane, &served_lane) && lane_fits(ctx, &lane, member))
            offer_lane(ctx, &lane);
    }
}

const char *lane_join(Context *ctx, Task *task)
{
    Lane lane = lane_of(ctx, task), stored;
    Key key = lane_key(ctx, &lane);
    if (store_get(ctx->store, key, &LANE_TYPE, &stored, ctx->arena)) {
        lane = stored;
    } else {
        lane.stuck = ctx->team->state == TEAM_RUNNING ? why_stuck(ctx, &lane) : NULL;
        store_put(ctx->store, key, &LANE_TYPE, &lane);
    }
    if (!task->scheduling.queued)
        queue_add(ctx, &lane, task);
    offer_lane(ctx, &lane);
    return lane.stuck;
}

void lane_leave(Context *ctx, Task *task)
{
    if (!task->scheduling.queued)
        return;
    Lane lane = lane_of(ctx, task);
    queue_remove(ctx, &lane, task);
    if (!store_has_any(ctx->store, queue_scan(ctx, &lane, false).prefix))
        index_remove(ctx, lane_key(ctx, &lane));
}

/*
 * Lanes are not reviewed while a team stops, because the members' leaving must not make the remaining tasks
 * stuck.
 */
void lanes_review(Context *ctx)
{
    if (!ctx->pending.review_lanes || ctx->team->state != TEAM_RUNNING)
        return;
    ctx->pending.review_lanes = false;
    ctx->pending.reconsider = true;
    walk_rows(ctx, WALK_REVIEW_LANE, lanes_all(ctx).prefix, 0);
}

void lane_visit_to_review(Context *ctx, const Key *row, G_GNUC_UNUSED int64_t subject)
{
    Lane lane;
    record_read(ctx, *row, &LANE_TYPE, &lane);
    const char *stuck = why_stuck(ctx, &lane);
    if (g_strcmp0(stuck, lane.stuck) == 0)
        return;
    lane.stuck = stuck;
    store_put(ctx->store, *row, &LANE_TYPE, &lane);
    walk_rows(ctx, WALK_RECONSIDER, queue_scan(ctx, &lane, false).prefix, 0);
}

void lanes_reconsider_locking_tasks(Context *ctx)
{
    walk_rows(ctx, WALK_RECONSIDER_LOCKING, lanes_all(ctx).prefix, 0);
}

void lane_visit_for_locks(Context *ctx, const Key *row, G_GNUC_UNUSED int64_t subject)
{
    Lane lane = {.assignee = key_number(row, 0), .hash = key_number(row, 1)};
    walk_rows(ctx, WALK_RECONSIDER, queue_scan(ctx, &lane, true).prefix, 0);
}
