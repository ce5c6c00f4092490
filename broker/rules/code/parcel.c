#include "broker/rules/code/parcel.h"

#include "broker/rules/code/overlap.h"
#include "broker/rules/core/handlers.h"
#include "broker/rules/tasks/contest.h"
#include "broker/rules/tasks/graph.h"
#include "broker/rules/tasks/lock.h"
#include "broker/rules/teams/team.h"
#include "schemas/duties.h"

static bool list_has_id(IntList ids, int64_t wanted)
{
    LIST_EACH (id, ids)
        if (*id == wanted)
            return true;
    return false;
}

static void add_source(Context *ctx, Task *task, GHashTable *seen, int64_t parcel)
{
    if (parcel && g_hash_table_add(seen, GINT_TO_POINTER(parcel)))
        *LIST_PUSH(ctx->arena, &task->code.sources) = parcel;
}

/*
 * Collects the commits that a task starts from. A blocker that committed nothing passes on its own sources.
 */
static void gather_sources(Context *ctx, Task *task)
{
    GHashTable *seen = context_new_set(ctx);
    task->code.sources = (IntList){0};
    add_source(ctx, task, seen, task->code.target);
    LIST_EACH (start, ctx->team->code.starts)
        add_source(ctx, task, seen, *start);
    /* Without parcels no blocker has any to pass on, and a task may have very many blockers. */
    if (!ctx->team->code.parcels)
        return;
    EDGE_EACH (edge, ctx, graph_blockers(ctx, task->identity.id)) {
        const Task *blocker = task_get(ctx, edge.task);
        if (task_passes_on_commits(blocker))
            add_source(ctx, task, seen, blocker->code.parcel);
        else
            LIST_EACH (source, blocker->code.sources)
                add_source(ctx, task, seen, *source);
    }
}

void parcels_begin_claim(Context *ctx, Task *task, const Member *member)
{
    if (!ctx->team->has_code)
        return;
    task->code.parcel = 0;
    gather_sources(ctx, task);
    IntList candidates = contest_candidates(ctx, task);
    task->code.entries = (IntList){0};
    LIST_EACH (id, candidates)
        *LIST_PUSH(ctx->arena, &task->code.entries) = task_get(ctx, *id)->code.parcel;
    if (member->spec.worktree && !member->spec.read_only)
        task->code.barred = locks_of_others(ctx, member->id);
    overlap_begin_claim(ctx, task, member);
}

/*
 * The offered work must not become the result, because the agent may undo it. It is kept as a draft for the
 * next attempt.
 */
void parcels_withdraw_work(Context *ctx, Task *task)
{
    if (!task->code.parcel)
        return;
    Parcel *parcel = parcel_get(ctx, task->code.parcel);
    parcel->kind = PARCEL_SAVED;
    record_changed(ctx, parcel);
    task->code.draft = task->code.parcel;
    task->code.parcel = task->code.draft_fence = 0;
    record_changed(ctx, task);
}

/* Makes every later task start from this parcel, in place of the starting parcels that it builds on. */
static void set_starting_parcel(Context *ctx, const Parcel *parcel, IntList replaced)
{
    IntList starts = {0};
    LIST_EACH (start, ctx->team->code.starts)
        if (!list_has_id(replaced, *start))
            *LIST_PUSH(ctx->arena, &starts) = *start;
    *LIST_PUSH(ctx->arena, &starts) = parcel->id;
    ctx->team->code.starts = starts;
    team_touch(ctx);
}

void parcels_end_task(Context *ctx, Task *task, TaskStatus status)
{
    if (!ctx->team->has_code)
        return;
    task->code.barred = (PairList){0};
    overlap_end_task(ctx, task);
    /* A judge passes on the work of the winner, which it did not start from. */
    if (!task->holder || task->spec.picks_one) {
        gather_sources(ctx, task);
    } else if (status == TASK_COMPLETED && task->code.parcel) {
        Parcel *parcel = parcel_get(ctx, task->code.parcel);
        parcel->accepted = true;
        record_changed(ctx, parcel);
        task->commit = parcel->commit;
        task->since = parcel->since;
        if (parcel->kind == PARCEL_MERGED)
            set_starting_parcel(ctx, parcel, task->code.sources);
    }
}

/* Follows the team's repository to another of its checkouts. A different repository is ignored. */
static void move_codebase(Context *ctx, const Codebase *given)
{
    Charter *charter = team_charter(ctx);
    Codebase *code = (void *)arena_copy(ctx->arena, charter->code, sizeof *code);
    if (!g_str_equal(code->repository, given->repository) || g_str_equal(code->root, given->root))
        return;
    code->root = given->root;
    code->identity = given->identity;
    charter->code = code;
    team_move(ctx,
              arena_take(ctx->arena, g_canonicalize_filename(code->prefix ? code->prefix : ".", code->root)));
}

HANDLER(codebase_set, CodebaseSet, TeamView)
{
    if (request->code->root[0] != '/')
        return fail(error, ERROR_INVALID, "the repository's top folder must be an absolute path");
    if (ctx->team->has_code) {
        move_codebase(ctx, request->code);
    } else if (ctx->team->state == TEAM_ARCHIVED) {
        return fail(error, ERROR_CONFLICT, "team %s is archived", ctx->team->spec.name);
    } else {
        Charter *charter = team_charter(ctx);
        charter->code = request->code;
        record_changed(ctx, charter);
        ctx->team->has_code = true;
        team_touch(ctx);
    }
    *reply = team_view(ctx, ctx->team);
    return true;
}

static bool check_parcels_exist(Context *ctx, IntList ids, GError **error)
{
    LIST_EACH (id, ids)
        if (*id < 1 || *id > ctx->team->code.parcels)
            return fail(error, ERROR_NOT_FOUND, "team %s has no parcel %" PRId64, ctx->team->spec.name, *id);
    return true;
}

static bool may_put_parcel(Context *ctx, const ParcelPut *request, const Member *maker)
{
    bool is_host = ctx->caller.caller == CALLER_HOST;
    if (request->parcel.copy_of)
        return ctx->caller.caller == CALLER_LEAD && request->parcel.kind == PARCEL_MERGED;
    switch (request->parcel.kind) {
    case PARCEL_BASE:
        return is_host && ctx->caller.host == ctx->team->host && !ctx->team->code.base_parcel;
    case PARCEL_TARGET:
        return ctx->caller.caller == CALLER_LEAD;
    case PARCEL_SAVED:
        return maker && (!is_host || store_has_any(ctx->store, TEAM_KEY(ctx, TABLE_WORKTREE_HOSTS,
                                                                        ctx->caller.host, maker->id)));
    default:
        return ctx->self && ctx->self->spec.worktree && !ctx->self->spec.read_only;
    }
}

/* Work is accepted only under the current claim, and only after any plan has been approved. */
static bool offer_work(Context *ctx, Parcel *parcel, int64_t fence, GError **error)
{
    const Claim *claim = &ctx->self->claim;
    if (!claim->task || claim->fence != fence || claim->phase != PHASE_WORK)
        return fail(error, ERROR_FENCED, "the task that this work was for has been taken from you");
    if (!parcel->commit)
        return fail(error, ERROR_INVALID, "a task's work needs a commit");
    Task *task = task_get(ctx, parcel->task = claim->task);
    parcel->kind = task->spec.duty == DUTY_MERGE ? PARCEL_MERGED : PARCEL_WORK;
    task->code.parcel = parcel->id;
    record_changed(ctx, task);
    return true;
}

/*
 * Makes saved work the task's draft, which its next attempt starts from. Work from a worker that was fenced
 * out stays stored, but is not used.
 */
static void keep_as_draft(Context *ctx, const Parcel *parcel, const Member *maker, int64_t fence)
{
    if (!parcel->commit || !fence || !parcel->task || parcel->task > ctx->team->counts.tasks)
        return;
    Task *task = task_get(ctx, parcel->task);
    bool holds_task = task->holder == maker->id;
    bool had_last_claim = task->code.draft_fence == fence && task->code.draft_maker == maker->id &&
                          (holds_task || !task->holder);
    if (!had_last_claim && !(holds_task && task->fence == fence))
        return;
    task->code.draft = parcel->id;
    /* Work that the earlier claim saves later must not replace this newer draft. */
    if (!had_last_claim)
        task->code.draft_fence = 0;
    record_changed(ctx, task);
}

/*
 * A signed copy of a merge becomes the result without running the gates again, because the merge has already
 * passed those gates.
 */
static bool accept_copy(Context *ctx, Parcel *copy, GError **error)
{
    const Parcel *latest = NULL;
    for (int64_t id = copy->id - 1; id && !latest; id--)
        if (parcel_get(ctx, id)->kind == PARCEL_MERGED && parcel_get(ctx, id)->accepted)
            latest = parcel_get(ctx, id);
    if (!latest || latest->id != copy->copy_of || !copy->commit)
        return fail(error, ERROR_CONFLICT, "parcel %" PRId64 " is not the team's latest result",
                    copy->copy_of);
    copy->accepted = true;
    set_starting_parcel(ctx, copy, (IntList){&copy->copy_of, 1, 1});
    return true;
}

HANDLER(parcel_put, ParcelPut, Parcel)
{
    const Parcel *given = &request->parcel;
    const Member *maker = ctx->self;
    if (!maker && given->member)
        maker = member_find(ctx, given->member, NULL);
    if (!ctx->team->has_code || !may_put_parcel(ctx, request, maker))
        return fail(error, ERROR_FORBIDDEN, "this key may not record such commits for this team");
    if (!check_parcels_exist(ctx, given->needs, error))
        return false;
    int64_t id = ++ctx->team->code.parcels;
    Parcel *parcel = record_ensure(ctx, TEAM_KEY(ctx, TABLE_PARCELS, id), &PARCEL_TYPE);
    *parcel = *given;
    parcel->id = id;
    parcel->member = maker ? maker->spec.name : NULL;
    parcel->accepted = parcel->delivered = false;
    parcel->branch = NULL;
    parcel->into = given->kind == PARCEL_TARGET ? given->into : NULL;
    if (given->kind == PARCEL_BASE)
        ctx->team->code.base_parcel = id;
    else if (given->kind == PARCEL_SAVED)
        keep_as_draft(ctx, parcel, maker, request->fence);
    else if (given->kind == PARCEL_TARGET && given->own_branch)
        set_starting_parcel(ctx, parcel, (IntList){0});
    else if (given->kind != PARCEL_TARGET &&
             !(given->copy_of ? accept_copy(ctx, parcel, error)
                              : offer_work(ctx, parcel, request->fence, error)))
        return false;
    record_changed(ctx, parcel);
    if (given->kind == PARCEL_SAVED && (given->commit || given->error))
        event_add(ctx, (Event){.type = EVENT_WORK_SAVED,
                               .member = parcel->member,
                               .task = parcel->task,
                               .text = parcel->commit ? parcel->commit : parcel->error});
    team_touch(ctx);
    *reply = *parcel;
    return true;
}

HANDLER(parcel_get, ParcelGet, Parcel)
{
    int64_t id = request->id ? request->id : ctx->team->code.base_parcel;
    if (ctx->self && !ctx->self->spec.worktree)
        return fail(error, ERROR_FORBIDDEN, "only a member with a worktree gets the team's commits");
    if (!id && ctx->team->code.needs_base && ctx->team->state != TEAM_ARCHIVED)
        return wait_for(ctx, TOPIC_TEAM, 0);
    if (!check_parcels_exist(ctx, (IntList){&id, 1, 1}, error))
        return false;
    *reply = *parcel_get(ctx, id);
    return true;
}

HANDLER(list_parcels, ListParcels, ParcelPage)
{
    Page page = {0};
    for (int64_t id = request->after; id < ctx->team->code.parcels && !(reply->more = page_is_full(&page));
         id++) {
        *LIST_PUSH(ctx->arena, &reply->parcels) = *parcel_get(ctx, id + 1);
        page_add(&page, &PARCEL_TYPE, parcel_get(ctx, id + 1));
    }
    return true;
}

HANDLER(parcel_mark, ParcelMark, Nothing)
{
    if (!check_parcels_exist(ctx, request->parcels, error))
        return false;
    LIST_EACH (id, request->parcels) {
        Parcel *parcel = parcel_get(ctx, *id);
        parcel->delivered = true;
        if (request->into)
            parcel->into = request->into;
        else
            parcel->branch = request->branch;
        record_changed(ctx, parcel);
    }
    return true;
}
