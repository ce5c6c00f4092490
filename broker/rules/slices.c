#include "broker/rules/slices.h"

#include "broker/rules/apply.h"
#include "broker/rules/audit/audit.h"
#include "broker/rules/code/merge.h"
#include "broker/rules/core/dedup.h"
#include "broker/rules/core/handlers.h"
#include "broker/rules/tasks/graph.h"
#include "broker/rules/tasks/lane.h"
#include "broker/rules/tasks/task.h"
#include "broker/rules/tasks/task_add.h"
#include "broker/rules/teams/archive.h"
#include "broker/rules/teams/stop.h"
#include "schemas/codec/msgpack.h"

void slice_visit_row(Context *ctx, const Walk *walk, const Key *row)
{
    static WalkAction *const ACTIONS[] = {
        [WALK_PROPAGATE] = graph_visit_dependent,
        [WALK_RECONSIDER] = task_visit_to_reconsider,
        [WALK_REVIEW_LANE] = lane_visit_to_review,
        [WALK_RECONSIDER_LOCKING] = lane_visit_for_locks,
        [WALK_ADD_STAGED] = tasks_visit_staged,
        [WALK_CANCEL] = stop_visit_to_cancel,
        [WALK_DEFER] = stop_visit_to_defer,
        [WALK_REOPEN] = archive_visit_to_reopen,
        [WALK_KILL] = stop_visit_to_kill,
        [WALK_ASK_TO_STOP] = stop_visit_to_ask,
        [WALK_PRECEDE_MERGE] = merge_visit_open_task,
        [WALK_ACKNOWLEDGE] = audit_visit_to_acknowledge,
        [WALK_DELETE] = archive_visit_to_delete,
        [WALK_ERASE_TEAM] = archive_visit_to_erase,
    };
    assert_consistent(ctx, walk->kind != WALK_UNSET);
    ACTIONS[walk->kind](ctx, row, walk->subject);
}

static bool was_sliced(const Context *ctx, int64_t team)
{
    LIST_EACH (id, ctx->sliced_teams)
        if (*id == team)
            return true;
    return false;
}

static Unfinished *add_unfinished(Context *ctx)
{
    int64_t id = ctx->team->id;
    Unfinished *work = record_ensure(ctx, KEY(NO_TEAM, TABLE_UNFINISHED, id), &UNFINISHED_TYPE);
    /* The store has the team as it was, because shared records are saved only when the command ends. */
    Team *before = ARENA_NEW(ctx->arena, Team);
    store_get(ctx->store, KEY(NO_TEAM, TABLE_TEAMS, id), &TEAM_TYPE, before, ctx->arena);
    *work = (Unfinished){
        .caller = &ctx->caller,
        .actor = ctx->actor,
        .self = ctx->self && ctx->caller.team == id ? ctx->self->id : 0,
        .state = before->state,
        .outcome = before->outcome,
        .counts = &before->counts,
    };
    *LIST_PUSH(ctx->arena, &ctx->sliced_teams) = id;
    return work;
}

void slice_end(Context *ctx)
{
    const PendingWork *pending = &ctx->pending;
    Unfinished *work = was_sliced(ctx, ctx->team->id) ? unfinished_find(ctx, ctx->team->id) : NULL;
    if (!slice_is_cut_short(ctx)) {
        if (work) {
            record_remove(ctx, work);
            notify(ctx, TOPIC_UNFINISHED, 0);
        }
        return;
    }
    work = work ? work : add_unfinished(ctx);
    tasks_put_off_evaluation(ctx);
    work->walks = pending->walks;
    work->newly_idle = pending->newly_idle;
    work->holders_to_check = pending->holders_to_check;
    work->lingering = pending->lingering;
    work->review_lanes = pending->review_lanes;
    work->team_changed = pending->team_changed;
    record_changed(ctx, work);
    ctx->applied->effects.needs_slices = true;
}

/* Returns NULL if a reply of this type cannot show the outcome of the work, and so need not wait for it. */
static const HeldReply *make_held_reply(Context *ctx, Op op, const void *reply)
{
    const RecordType *type = OPS[op].reply;
    HeldReply *held = ARENA_NEW(ctx->arena, HeldReply);
    *held = (HeldReply){.op = OPS[op].name, .client = ctx->command->client, .seq = ctx->command->request.seq};
    if (type == &TASK_TYPE) {
        held->subject = ((const Task *)reply)->identity.id;
    } else if (type == &MEMBER_TYPE) {
        held->subject = ((const Member *)reply)->id;
    } else if (type == &TASKS_ADDED_TYPE) {
        held->subject = ((const TasksAdded *)reply)->first;
        held->count = ((const TasksAdded *)reply)->count;
    }
    return ctx->command->key && (held->subject || type == &TEAM_VIEW_TYPE || type == &REVISION_TYPE) ? held
                                                                                                     : NULL;
}

static void update_reply(Context *ctx, const RecordType *type, const HeldReply *held, void *reply)
{
    if (type == &TASK_TYPE)
        *(Task *)reply = task_view(ctx, task_get(ctx, held->subject));
    else if (type == &MEMBER_TYPE)
        *(Member *)reply = *member_get(ctx, held->subject);
    else if (type == &TASKS_ADDED_TYPE)
        *(TasksAdded *)reply = tasks_added_view(ctx, held->subject, held->count);
    else if (type == &TEAM_VIEW_TYPE)
        *(TeamView *)reply = team_view(ctx, ctx->team);
    else if (ctx->self)
        ((Revision *)reply)->revision = ctx->self->revision;
}

static void hold_reply(Applied *applied, int64_t team)
{
    applied->waits = applied->is_held = true;
    applied->topic = (Topic){TOPIC_UNFINISHED, team, 0};
}

/* When the held request stops waiting, it is applied again, counts as a repeat, and gets this reply. */
static void store_final_reply(Context *ctx, Op op, const HeldReply *held)
{
    void *reply = arena_alloc(ctx->arena, OPS[op].reply->size);
    update_reply(ctx, OPS[op].reply, held, reply);
    Command original = {.key = ctx->caller.key, .client = held->client, .request.seq = held->seq};
    dedup_replace_reply(ctx->store, &original,
                        &(Reply){.body = msgpack_encode_in(OPS[op].reply, reply, ctx->arena)}, ctx->arena);
}

void slice_prepare_reply(Context *ctx, int64_t team, Op op, void *reply)
{
    if (!was_sliced(ctx, team))
        return;
    bool is_first_slice = op != OP_SLICE_RUN;
    const HeldReply *held = is_first_slice ? make_held_reply(ctx, op, reply) : ctx->held_reply;
    if (!held)
        return;
    op = op_named(held->op);
    assert_consistent(ctx, op != OP_COUNT);
    Unfinished *work = unfinished_find(ctx, team);
    if (work) {
        work->held = held;
        /* A team whose rows are being deleted can no longer be described. */
        work->state = op == OP_TEAM_PURGE ? TEAM_UNSET : work->state;
        if (is_first_slice)
            hold_reply(ctx->applied, team);
    } else if (op != OP_TEAM_PURGE) {
        /* Settling other teams may have changed ctx->team. This team is settled, so it needs no team_enter.
         */
        ctx->team = team_get(ctx, team);
        if (is_first_slice)
            update_reply(ctx, OPS[op].reply, held, reply);
        else
            store_final_reply(ctx, op, held);
    }
}

void slice_hold_repeat(Store *store, const Command *command, Applied *applied, Arena *arena)
{
    Unfinished work;
    SCAN_EACH (scan, store, scan_all(KEY(NO_TEAM, TABLE_UNFINISHED)))
        if (store_get(store, scan.key, &UNFINISHED_TYPE, &work, arena) && work.held &&
            work.held->client == command->client && work.held->seq == command->request.seq &&
            g_strcmp0(work.caller->key, command->key) == 0)
            hold_reply(applied, key_last_number(&scan.key));
}

/* This only restores the context. The slice's work runs in team_settle, which follows every write. */
HANDLER(slice_run, SliceRun, Nothing)
{
    const Unfinished *work = unfinished_find(ctx, request->team);
    if (!work)
        return true;
    *LIST_PUSH(ctx->arena, &ctx->sliced_teams) = request->team;
    team_enter(ctx, request->team);
    /* The work goes on in the name of whoever began it. */
    assert_consistent(ctx, work->caller);
    ctx->caller = *work->caller;
    ctx->actor = work->actor;
    ctx->self = work->self ? member_get(ctx, work->self) : NULL;
    ctx->held_reply = work->held;
    return true;
}
