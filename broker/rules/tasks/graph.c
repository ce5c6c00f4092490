#include "broker/rules/tasks/graph.h"

#include <stdlib.h>

#include "broker/rules/tasks/cycle.h"
#include "broker/rules/tasks/task.h"

enum {
    /*
     * A task caches at most this many waiters, to keep its record small. With more, the cache would save
     * little, because adding a follow-up's edges costs more than finding the waiters.
     */
    MAX_NOTED_WAITERS = 500,
};

static BlockerState blocker_state(const Task *blocker, EdgeKind kind)
{
    if (!task_has_ended(blocker))
        return BLOCKER_OPEN;
    /*
     * A blocker that is stuck behind an idle member's lock may still run, because any new task could wake
     * that member. So the blocker must not release the tasks that wait for its end.
     */
    if (blocker->scheduling.held_up)
        return BLOCKER_FAILED;
    bool succeeded = blocker->status == TASK_COMPLETED && !blocker->objects;
    return kind == EDGE_AFTER_END || succeeded ? BLOCKER_MET : BLOCKER_FAILED;
}

/* These two scans do not look through joins. The last number of each key is a task or a join. */
static Scan direct_blockers(Context *ctx, int64_t node)
{
    return scan_all(TEAM_KEY(ctx, TABLE_BLOCKERS, node));
}

static Scan direct_dependents(Context *ctx, int64_t node)
{
    return scan_all(TEAM_KEY(ctx, TABLE_DEPENDENTS, node));
}

static EdgeKind direct_edge(Context *ctx, int64_t node, int64_t blocker)
{
    return (EdgeKind)store_get_number(ctx->store, TEAM_KEY(ctx, TABLE_DEPENDENTS, blocker, node));
}

/* Returns 0 if the task waits for no join. */
static int64_t join_of(Context *ctx, int64_t task)
{
    if (!ctx->team->has_joins)
        return 0;
    Scan scan = scan_all(TEAM_KEY(ctx, TABLE_BLOCKERS, task, BLOCKER_JOIN));
    return scan_next(ctx->store, &scan) ? key_last_number(&scan.key) : 0;
}

EdgeScan graph_blockers(Context *ctx, int64_t task)
{
    return (EdgeScan){.origin = task, .table = TABLE_BLOCKERS, .direct = direct_blockers(ctx, task)};
}

EdgeScan graph_dependents(Context *ctx, int64_t blocker)
{
    return (EdgeScan){
        .origin = blocker, .table = TABLE_DEPENDENTS, .direct = direct_dependents(ctx, blocker)};
}

/* A task that also has a direct edge is left out, so that the scan reaches it only once. */
static bool scan_next_in_join(Context *ctx, EdgeScan *scan)
{
    while (scan_next(ctx->store, &scan->joined)) {
        scan->task = key_last_number(&scan->joined.key);
        if (scan->table == TABLE_BLOCKERS ? !direct_edge(ctx, scan->origin, scan->task)
                                          : !direct_edge(ctx, scan->task, scan->origin))
            return true;
    }
    return false;
}

bool graph_scan_next(Context *ctx, EdgeScan *scan)
{
    while (!scan->is_in_join || !scan_next_in_join(ctx, scan)) {
        if (!scan_next(ctx->store, &scan->direct))
            return false;
        scan->task = key_last_number(&scan->direct.key);
        scan->is_in_join = graph_is_join(scan->task);
        if (!scan->is_in_join)
            break;
        scan->joined = scan_all(TEAM_KEY(ctx, scan->table, scan->task));
    }
    return true;
}

static void index_edge(Context *ctx, int64_t task, const Task *blocker, EdgeKind kind, bool indexed_before)
{
    for (BlockerState old = BLOCKER_FAILED; indexed_before && old <= BLOCKER_MET; old++)
        store_delete(ctx->store, TEAM_KEY(ctx, TABLE_BLOCKERS, task, old, blocker->identity.id));
    store_put_number(ctx->store,
                     TEAM_KEY(ctx, TABLE_BLOCKERS, task, blocker_state(blocker, kind), blocker->identity.id),
                     0);
    task_reconsider(ctx, task);
}

EdgeKind graph_edge(Context *ctx, int64_t task, int64_t blocker)
{
    EdgeKind direct = direct_edge(ctx, task, blocker);
    int64_t join = direct == EDGE_AFTER ? 0 : join_of(ctx, task);
    EdgeKind joined = join ? direct_edge(ctx, join, blocker) : EDGE_UNSET;
    return joined ? joined : direct;
}

IntList graph_waiters(Context *ctx, const Task *blocker)
{
    if (blocker->scheduling.knows_waiters)
        return blocker->scheduling.waiters;
    IntList waiters = {0};
    SCAN_EACH (scan, ctx->store, direct_dependents(ctx, blocker->identity.id)) {
        int64_t node = key_last_number(&scan.key);
        if (graph_is_join(node) || task_get(ctx, node)->parent != blocker->identity.id)
            *LIST_PUSH(ctx->arena, &waiters) = node;
    }
    return waiters;
}

void graph_note_waiters(Context *ctx, int64_t blocker, const IntList *waiters)
{
    Task *task = task_get(ctx, blocker);
    task->scheduling.knows_waiters = waiters && waiters->len <= MAX_NOTED_WAITERS;
    task->scheduling.waiters = task->scheduling.knows_waiters ? *waiters : (IntList){0};
    record_changed(ctx, task);
}

void graph_link(Context *ctx, int64_t task, const Task *blocker, EdgeKind kind)
{
    assert_consistent(ctx, task != blocker->identity.id);
    EdgeKind old = direct_edge(ctx, task, blocker->identity.id);
    /* Of two edges between the same tasks, the stricter one is kept. */
    kind = kind == EDGE_AFTER_END && old != EDGE_AFTER ? EDGE_AFTER_END : EDGE_AFTER;
    store_put_number(ctx->store, TEAM_KEY(ctx, TABLE_DEPENDENTS, blocker->identity.id, task), kind);
    index_edge(ctx, task, blocker, kind, old != EDGE_UNSET);
    ctx->team->edges += old == EDGE_UNSET;
    team_touch(ctx);
    if (blocker->scheduling.knows_waiters)
        graph_note_waiters(ctx, blocker->identity.id, NULL);
}

void graph_link_to_join(Context *ctx, int64_t task, int64_t join)
{
    ctx->team->has_joins = true;
    ctx->team->edges++;
    team_touch(ctx);
    store_put_number(ctx->store, TEAM_KEY(ctx, TABLE_DEPENDENTS, join, task), EDGE_AFTER);
    store_put_number(ctx->store, TEAM_KEY(ctx, TABLE_BLOCKERS, task, BLOCKER_JOIN, join), 0);
}

void graph_try_link(Context *ctx, int64_t task, const Task *blocker, EdgeKind kind)
{
    int64_t id = blocker->identity.id;
    if (graph_edge(ctx, task, id) ||
        graph_check_edges(ctx, (IntList){&task, 1, 1}, (IntList){&id, 1, 1}, NULL))
        graph_link(ctx, task, blocker, kind);
}

void graph_share_inputs(Context *ctx, int64_t task, const Task *other)
{
    IntList inputs = {0};
    EDGE_EACH (edge, ctx, graph_blockers(ctx, other->identity.id))
        *LIST_PUSH(ctx->arena, &inputs) = edge.task;
    LIST_EACH (id, inputs)
        if (task_get(ctx, *id)->status == TASK_COMPLETED)
            graph_try_link(ctx, task, task_get(ctx, *id), EDGE_AFTER_END);
}

void graph_propagate(Context *ctx, const Task *blocker)
{
    int64_t id = blocker->identity.id;
    walk_rows(ctx, WALK_PROPAGATE, TEAM_KEY(ctx, TABLE_DEPENDENTS, id), id);
}

void graph_visit_dependent(Context *ctx, const Key *row, int64_t subject)
{
    int64_t node = key_last_number(row);
    index_edge(ctx, node, task_get(ctx, subject), direct_edge(ctx, node, subject), true);
}

static BlockerState worst_direct_blocker(Context *ctx, int64_t node, int64_t *blocker)
{
    Scan scan = direct_blockers(ctx, node);
    if (!scan_next(ctx->store, &scan) || key_number(&scan.key, 1) == BLOCKER_JOIN)
        return BLOCKER_MET;
    *blocker = key_last_number(&scan.key);
    return (BlockerState)key_number(&scan.key, 1);
}

/* Whenever the join's state is read, it is compared with the state that its tasks last saw. */
static BlockerState worst_of_join(Context *ctx, int64_t join, int64_t *blocker)
{
    BlockerState state = worst_direct_blocker(ctx, join, blocker);
    int64_t stamp = state;
    /* A stuck task names its failed blocker, and says how that blocker ended. */
    if (state == BLOCKER_FAILED) {
        const Task *failed = task_get(ctx, *blocker);
        stamp = -((*blocker * TASK_STATUS_TYPE.count + failed->status) * 2 + failed->scheduling.held_up);
    }
    if (stamp != store_get_number(ctx->store, TEAM_KEY(ctx, TABLE_JOINS, join))) {
        store_put_number(ctx->store, TEAM_KEY(ctx, TABLE_JOINS, join), stamp);
        walk_rows(ctx, WALK_RECONSIDER, TEAM_KEY(ctx, TABLE_DEPENDENTS, join), 0);
    }
    return state;
}

void graph_evaluate_join(Context *ctx, int64_t join)
{
    worst_of_join(ctx, join, &(int64_t){0});
}

BlockerState graph_worst_blocker(Context *ctx, int64_t task, int64_t *blocker)
{
    BlockerState direct = worst_direct_blocker(ctx, task, blocker);
    int64_t join = join_of(ctx, task), joined_blocker = 0;
    BlockerState joined = join ? worst_of_join(ctx, join, &joined_blocker) : BLOCKER_MET;
    if (joined < direct || !*blocker)
        *blocker = joined_blocker;
    return MIN(direct, joined);
}

static int compare_ids(const void *first, const void *second)
{
    int64_t a = *(const int64_t *)first, b = *(const int64_t *)second;
    return (a > b) - (a < b);
}

static void add_unmet_blockers(Context *ctx, int64_t node, size_t most, IntList *ids)
{
    for (Scan scan = direct_blockers(ctx, node);
         ids->len < most && scan_next(ctx->store, &scan) && key_number(&scan.key, 1) < BLOCKER_MET;)
        *LIST_PUSH(ctx->arena, ids) = key_last_number(&scan.key);
}

IntList graph_unmet_blockers(Context *ctx, int64_t task, size_t most)
{
    IntList ids = {0};
    int64_t join = join_of(ctx, task);
    add_unmet_blockers(ctx, task, most, &ids);
    if (join)
        add_unmet_blockers(ctx, join, most, &ids);
    if (!ids.len)
        return ids;
    qsort(ids.items, ids.len, sizeof *ids.items, compare_ids);
    /* A blocker may be both the task's own and its join's. */
    size_t kept = 1;
    for (size_t i = 1; i < ids.len; i++)
        if (ids.items[i] != ids.items[kept - 1])
            ids.items[kept++] = ids.items[i];
    ids.len = kept;
    return ids;
}
