#include "broker/rules/apply.h"

#include "broker/rules/access/access.h"
#include "broker/rules/access/model_lead.h"
#include "broker/rules/audit/audit.h"
#include "broker/rules/backlog/backlog.h"
#include "broker/rules/code/merge.h"
#include "broker/rules/code/parcel.h"
#include "broker/rules/core/dedup.h"
#include "broker/rules/core/handlers.h"
#include "broker/rules/core/identity.h"
#include "broker/rules/members/host.h"
#include "broker/rules/members/invitation.h"
#include "broker/rules/members/member.h"
#include "broker/rules/members/rate_limit.h"
#include "broker/rules/members/shutdown.h"
#include "broker/rules/sessions/conversation.h"
#include "broker/rules/sessions/notes.h"
#include "broker/rules/slices.h"
#include "broker/rules/tasks/claim.h"
#include "broker/rules/tasks/lane.h"
#include "broker/rules/tasks/lock.h"
#include "broker/rules/tasks/task.h"
#include "broker/rules/teams/agent_question.h"
#include "broker/rules/teams/stop.h"
#include "broker/rules/workers/schedule.h"
#include "schemas/codec/fields.h"
#include "schemas/codec/msgpack.h"

/* Returns false if the slice ended first. Each stage relies on the stages before it being complete. */
static bool run_settling_stages(Context *ctx)
{
    static void (*const STAGES[])(Context * ctx) = {walks_resume, lanes_review, tasks_evaluate, schedule,
                                                    session_notes_catch_up};
    ctx->pending.interrupted = false;
    for (size_t i = 0; i < G_N_ELEMENTS(STAGES); i++) {
        STAGES[i](ctx);
        if (slice_is_cut_short(ctx))
            return false;
    }
    return true;
}

static void settle_current_team(Context *ctx)
{
    PendingWork *pending = &ctx->pending;
    bool unsettled =
        pending->team_changed || pending->mail_changed || pending->review_lanes || slice_is_cut_short(ctx);
    while (unsettled && !store_has_failed(ctx->store) && run_settling_stages(ctx))
        unsettled = (pending->review_lanes && ctx->team->state == TEAM_RUNNING) || idle_locks_review(ctx) ||
                    stop_advance(ctx);
    if (pending->team_changed && !slice_is_cut_short(ctx))
        backlog_follow_team(ctx);
    slice_end(ctx);
}

static const RuleHooks HOOKS = {
    .settle = settle_current_team,
    .visit_row = slice_visit_row,
    .usage_reported = conversation_on_usage,
    .turn_ended = conversation_on_turn_end,
    .shim_lost = conversation_on_shim_lost,
    .task_ended_or_stuck = audit_note_result,
    .load_cursor = audit_load_cursor,
    .team_added = backlog_admit_team,
    .claim_began = parcels_begin_claim,
    .claim_continued = parcels_withdraw_work,
    .task_ending = parcels_end_task,
    .task_completed = merge_add_unplanned,
    .sources_conflicted = merge_on_conflict,
    .team_resumed = merge_extend,
};

/* Settles the current team and, if a joined host has changed, every team that uses joined hosts. */
static void settle_affected_teams(Context *ctx)
{
    if (ctx->team)
        team_settle(ctx);
    while (ctx->joined_hosts_changed) {
        ctx->joined_hosts_changed = false;
        SCAN_EACH (scan, ctx->store, live_teams_scan()) {
            int64_t id = key_last_number(&scan.key);
            if (!team_get(ctx, id)->remote)
                continue;
            if (team_is_busy(ctx, id)) {
                unfinished_find(ctx, id)->review_lanes = true;
                record_changed(ctx, unfinished_find(ctx, id));
                continue;
            }
            team_enter(ctx, id);
            ctx->pending.review_lanes = ctx->pending.reconsider = true;
            team_settle(ctx);
        }
    }
}

static void fire_timer(Context *ctx, const Timer *timer)
{
    switch (timer->kind) {
    case TIMER_SESSION:
        dedup_expire(ctx, timer);
        break;
    case TIMER_FORGET_KEY:
        identity_forget(ctx, timer->key);
        break;
    case TIMER_BACK_OFF:
        member_end_back_off(ctx, member_get(ctx, timer->subject));
        break;
    case TIMER_SHUTDOWN:
        shutdown_escalate(ctx, member_get(ctx, timer->subject));
        break;
    case TIMER_DRAIN:
        stop_begin(ctx, STOP_NOW, false);
        break;
    case TIMER_RUN:
        stop_time_out(ctx);
        break;
    case TIMER_RATE_LIMIT:
        rate_limits_expire(ctx, timer->subject);
        break;
    case TIMER_REST:
        claim_end_message_wait(ctx, member_get(ctx, timer->subject));
        break;
    case TIMER_INVITATION:
        invitation_expire(ctx, timer->key);
        break;
    case TIMER_FORGET_HOST:
        host_forget(ctx, host_get(ctx, timer->subject));
        break;
    case TIMER_QUESTION:
        agent_question_expire(ctx, approval_get(ctx, timer->subject));
        break;
    case TIMER_UNSET:
        break;
    }
}

/* A busy team's timers are passed over, so that they do not hold up those of other teams. */
static bool find_due_timer(Context *ctx, Scan *scan)
{
    while (scan_next(ctx->store, scan) && key_number(&scan->key, 0) <= ctx->command->clock)
        if (!team_is_busy(ctx, key_number(&scan->key, 2)))
            return true;
    return false;
}

HANDLER(timer_fire, TimerFire, Nothing)
{
    Scan scan = scan_all(KEY(NO_TEAM, TABLE_TIMERS));
    if (!find_due_timer(ctx, &scan))
        return true;
    Timer timer;
    record_read(ctx, scan.key, &TIMER_TYPE, &timer);
    store_delete(ctx->store, scan.key);
    if (timer.team) {
        team_enter(ctx, timer.team);
        /* A request may be waiting for the deadline itself, even if firing it changes no member or task. */
        team_touch(ctx);
    }
    fire_timer(ctx, &timer);
    return true;
}

static bool dispatch(Context *ctx, Op op, const void *request, void *reply, GError **error)
{
    switch (op) {
#define CALL_HANDLER(id, name, RequestType, ReplyType)                                                       \
    case id:                                                                                                 \
        return handle_##name(ctx, request, reply, error);
        EACH_OP(CALL_HANDLER)
#undef CALL_HANDLER
    default:
        g_assert_not_reached();
    }
}

static bool check_staged_tasks(const Context *ctx, GError **error)
{
    const GError *refusal = ctx->command->staged ? ctx->command->staged->refusal : NULL;
    return !refusal || fail(error, error_code(refusal), "%s", refusal->message);
}

static bool check_and_handle(Context *ctx, Op op, void *reply, GError **error)
{
    const OpType *type = &OPS[op];
    void *request = arena_alloc(ctx->arena, type->request->size);
    return access_check(ctx, type, error) && check_staged_tasks(ctx, error) &&
           msgpack_decode(type->request, ctx->command->request.body, request, ctx->arena, error) &&
           record_check(type->request, request, error) && model_lead_check(ctx, op, request, error) &&
           dispatch(ctx, op, request, reply, error);
}

/*
 * The write is really performed, so that no second set of rules has to predict its refusals.
 * execute_atomically then undoes the write.
 */
HANDLER(rehearse, Rehearse, Nothing)
{
    Op op = op_named(request->op);
    if (op == OP_COUNT || op == OP_REHEARSE || !OPS[op].writes)
        return fail(error, ERROR_INVALID, "'%.80s' is not a write that can be rehearsed", request->op);
    Command *rehearsed = (void *)arena_copy(ctx->arena, ctx->command, sizeof *rehearsed);
    rehearsed->request.choice = (TeamChoice){.team_id = request->team_id};
    rehearsed->request.body = request->body;
    ctx->command = rehearsed;
    return check_and_handle(ctx, op, arena_alloc(ctx->arena, OPS[op].reply->size), error);
}

static bool handle_and_save(Context *ctx, Op op, GError **error)
{
    const OpType *type = &OPS[op];
    void *reply = arena_alloc(ctx->arena, type->reply->size);
    if (!check_and_handle(ctx, op, reply, error))
        return false;
    if (type->writes) {
        int64_t team = ctx->team ? ctx->team->id : NO_TEAM;
        settle_affected_teams(ctx);
        slice_prepare_reply(ctx, team, op, reply);
    }
    g_assert(type->writes || !ctx->changed.len);
    g_assert(type->waits || !ctx->applied->waits || ctx->applied->is_held);
    context_save(ctx);
    ctx->applied->admitted = type->service;
    ctx->applied->team = ctx->team ? ctx->team->id : NO_TEAM;
    if (!ctx->applied->waits || ctx->applied->is_held)
        ctx->applied->reply.body = msgpack_encode_in(type->reply, reply, ctx->result_arena);
    return true;
}

static bool handle_catching_damage(Context *ctx, Op op, GError **error)
{
    if (setjmp(ctx->on_damage))
        return fail(error, ERROR_STORAGE, "the store has failed");
    return handle_and_save(ctx, op, error);
}

static void set_error_reply(Applied *applied, const GError *error, Arena *arena)
{
    *applied = (Applied){.reply = {.id = applied->reply.id,
                                   .code = error_code_name(error_code(error)),
                                   .message = arena_text(arena, error->message)}};
}

static void execute_atomically(Store *store, const Command *command, Op op, Applied *applied, Arena *arena)
{
    g_autoptr(GError) error = NULL;
    Context context, *ctx = &context;
    context_init(ctx, store, command, applied, arena);
    ctx->hooks = &HOOKS;
    slice_begin(ctx);
    if (OPS[op].writes)
        store_step_begin(store);
    bool succeeded = handle_catching_damage(ctx, op, &error);
    store_step_end(store, succeeded && op != OP_REHEARSE);
    Applied postponed = {.reply.id = applied->reply.id,
                         .waits = ctx->awaited_team || ctx->tries_again,
                         .topic = {TOPIC_UNFINISHED, ctx->awaited_team, 0},
                         .tries_again = ctx->tries_again};
    context_clear(ctx);
    if (postponed.waits)
        *applied = postponed;
    else if (!succeeded)
        set_error_reply(applied, error, arena);
    else if (op == OP_REHEARSE)
        *applied = (Applied){.reply = applied->reply};
    applied->wrote = OPS[op].writes && !postponed.waits;
}

void rules_apply(Store *store, const Command *command, Applied *applied, Arena *arena)
{
    g_autoptr(GError) error = NULL;
    *applied = (Applied){.reply.id = command->request.id};
    Op op = op_named(command->request.op);
    if (op == OP_COUNT) {
        error_set(&error, ERROR_VERSION, "this broker knows no request '%.80s'; it may be too old",
                  command->request.op);
    } else if (!OPS[op].writes || !command->key) {
        execute_atomically(store, command, op, applied, arena);
    } else if (dedup_admit(store, command, &applied->reply, arena, &error)) {
        execute_atomically(store, command, op, applied, arena);
        /* A revoked key's write is not recorded, so that the key cannot make the store grow. */
        if (applied->reply.code && error_code_named(applied->reply.code) == ERROR_REVOKED)
            applied->wrote = false;
        if (applied->wrote)
            dedup_record(store, command, &applied->reply, arena);
    } else if (!error) {
        slice_hold_repeat(store, command, applied, arena);
    }
    if (error)
        set_error_reply(applied, error, arena);
}
