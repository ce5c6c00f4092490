#include "broker/rules/tasks/graph.h"

#include <stdlib.h>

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

Scan graph_blockers(Context *ctx, int64_t task)
{
    return scan_all(TEAM_KEY(ctx, TABLE_BLOCKERS, task));
}

Scan graph_dependents(Context *ctx, int64_t blocker)
{
    return scan_all(TEAM_KEY(ctx, TABLE_DEPENDENTS, blocker));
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
    return (EdgeKind)store_get_number(ctx->store, TEAM_KEY(ctx, TABLE_DEPENDENTS, blocker, task));
}

IntList graph_waiters(Context *ctx, const Task *blocker)
{
    if (blocker->scheduling.knows_waiters)
        return blocker->scheduling.waiters;
    IntList waiters = {0};
    SCAN_EACH (scan, ctx->store, graph_dependents(ctx, blocker->identity.id))
        if (task_get(ctx, key_last_number(&scan.key))->parent != blocker->identity.id)
            *LIST_PUSH(ctx->arena, &waiters) = key_last_number(&scan.key);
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
    EdgeKind old = graph_edge(ctx, task, blocker->identity.id);
    /* Of two edges between the same tasks, the stricter one is kept. */
    kind = kind == EDGE_AFTER_END && old != EDGE_AFTER ? EDGE_AFTER_END : EDGE_AFTER;
    store_put_number(ctx->store, TEAM_KEY(ctx, TABLE_DEPENDENTS, blocker->identity.id, task), kind);
    index_edge(ctx, task, blocker, kind, old != EDGE_UNSET);
    if (blocker->scheduling.knows_waiters)
        graph_note_waiters(ctx, blocker->identity.id, NULL);
}

/* A search along the edges in one direction, which can be taken one edge at a time. */
typedef struct {
    Scan (*edges_of)(Context *ctx, int64_t task);
    GHashTable *origins; /* maps each task reached to the starting task that led to it */
    IntList reached;
    size_t current; /* the index in `reached` of the task whose edges `scan` follows */
    Scan scan;
} Search;

static int64_t origin_of(const Search *search, int64_t task)
{
    return GPOINTER_TO_INT(g_hash_table_lookup(search->origins, GINT_TO_POINTER(task)));
}

static void mark_reached(Context *ctx, Search *search, int64_t task, int64_t origin)
{
    if (origin_of(search, task))
        return;
    g_hash_table_insert(search->origins, GINT_TO_POINTER(task), GINT_TO_POINTER(origin));
    *LIST_PUSH(ctx->arena, &search->reached) = task;
}

static Search search_begin(Context *ctx, IntList tasks, Scan (*edges_of)(Context *ctx, int64_t task))
{
    Search search = {edges_of, context_new_set(ctx), .scan = edges_of(ctx, tasks.items[0])};
    LIST_EACH (task, tasks)
        mark_reached(ctx, &search, *task, *task);
    return search;
}

/* Follows the next edge, and returns the task at its other end, or 0 if no edge is left. */
static int64_t search_next(Context *ctx, Search *search)
{
    while (!scan_next(ctx->store, &search->scan)) {
        if (++search->current == search->reached.len)
            return 0;
        search->scan = search->edges_of(ctx, search->reached.items[search->current]);
    }
    int64_t task = key_last_number(&search->scan.key);
    mark_reached(ctx, search, task, origin_of(search, search->reached.items[search->current]));
    return task;
}

/*
 * The two searches take turns, so the smaller side of the graph bounds the cost. Returns 0 if they do not
 * meet.
 */
static int64_t find_meeting(Context *ctx, Search sides[2])
{
    LIST_EACH (task, sides[0].reached)
        if (origin_of(&sides[1], *task))
            return *task;
    for (int side = 0;; side = !side) {
        int64_t task = search_next(ctx, &sides[side]);
        if (!task || origin_of(&sides[!side], task))
            return task;
    }
}

bool graph_check_edges(Context *ctx, IntList tasks, IntList blockers, GError **error)
{
    if (!tasks.len || !blockers.len)
        return true;
    Search sides[] = {search_begin(ctx, tasks, graph_dependents),
                      search_begin(ctx, blockers, graph_blockers)};
    int64_t meeting_task = find_meeting(ctx, sides);
    return !meeting_task || fail(error, ERROR_CONFLICT,
                                 "task %" PRId64 " cannot wait for task %" PRId64 ": that would be a cycle",
                                 origin_of(&sides[0], meeting_task), origin_of(&sides[1], meeting_task));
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
    SCAN_EACH (scan, ctx->store, graph_blockers(ctx, other->identity.id))
        *LIST_PUSH(ctx->arena, &inputs) = key_last_number(&scan.key);
    LIST_EACH (id, inputs)
        if (task_get(ctx, *id)->status == TASK_COMPLETED)
            graph_try_link(ctx, task, task_get(ctx, *id), EDGE_AFTER_END);
}

/*
 * Repeatedly removes the tasks that nothing waits for. Any task that is left is in a cycle, or is a blocker
 * of one.
 */
bool graph_check_batch(Context *ctx, NewTaskList tasks, GError **error)
{
    size_t *waiter_counts = arena_alloc(ctx->arena, tasks.len * sizeof *waiter_counts);
    LIST_EACH (task, tasks) {
        LIST_EACH (edge, task->blockers) {
            if (!edge->task && (size_t)edge->index >= tasks.len)
                return fail(error, ERROR_INVALID, "a task waits for one that is not in the request");
            if (!edge->task)
                waiter_counts[edge->index]++;
        }
    }
    IntList removed = {0};
    for (size_t i = 0; i < tasks.len; i++)
        if (!waiter_counts[i])
            *LIST_PUSH(ctx->arena, &removed) = (int64_t)i;
    for (size_t i = 0; i < removed.len; i++)
        LIST_EACH (edge, tasks.items[removed.items[i]].blockers)
            if (!edge->task && !--waiter_counts[edge->index])
                *LIST_PUSH(ctx->arena, &removed) = edge->index;
    return removed.len == tasks.len || fail(error, ERROR_INVALID, "the tasks wait for each other in a cycle");
}

void graph_propagate(Context *ctx, const Task *blocker)
{
    SCAN_EACH (scan, ctx->store, graph_dependents(ctx, blocker->identity.id))
        index_edge(ctx, key_last_number(&scan.key), blocker, (EdgeKind)store_get_number(ctx->store, scan.key),
                   true);
}

BlockerState graph_worst_blocker(Context *ctx, int64_t task, int64_t *blocker)
{
    Scan scan = graph_blockers(ctx, task);
    if (!scan_next(ctx->store, &scan))
        return BLOCKER_MET;
    *blocker = key_last_number(&scan.key);
    return (BlockerState)key_number(&scan.key, 1);
}

static int compare_ids(const void *first, const void *second)
{
    int64_t a = *(const int64_t *)first, b = *(const int64_t *)second;
    return (a > b) - (a < b);
}

IntList graph_unmet_blockers(Context *ctx, int64_t task)
{
    IntList ids = {0};
    SCAN_EACH (scan, ctx->store, graph_blockers(ctx, task)) {
        if (key_number(&scan.key, 1) == BLOCKER_MET)
            break;
        *LIST_PUSH(ctx->arena, &ids) = key_last_number(&scan.key);
    }
    if (ids.len)
        qsort(ids.items, ids.len, sizeof *ids.items, compare_ids);
    return ids;
}
