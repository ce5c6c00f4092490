#include "broker/rules/graph.h"

#include <stdlib.h>

#include "broker/rules/task.h"

static Passage passage_of(const Task *blocker, EdgeKind kind)
{
    if (!task_has_ended(blocker))
        return PASSAGE_CLOSED;
    return kind == EDGE_AFTER_END || blocker->status == TASK_COMPLETED ? PASSAGE_FREE : PASSAGE_BARRED;
}

Scan graph_blockers(Context *ctx, int64_t task)
{
    return scan_all(TEAM_KEY(ctx, TABLE_BLOCKERS, task));
}

Scan graph_dependents(Context *ctx, int64_t blocker)
{
    return scan_all(TEAM_KEY(ctx, TABLE_DEPENDENTS, blocker));
}

static void file_edge(Context *ctx, int64_t task, const Task *blocker, EdgeKind kind, bool filed_before)
{
    for (Passage old = PASSAGE_BARRED; filed_before && old <= PASSAGE_FREE; old++)
        store_delete(ctx->store, TEAM_KEY(ctx, TABLE_BLOCKERS, task, old, blocker->identity.id));
    store_put_number(ctx->store,
                     TEAM_KEY(ctx, TABLE_BLOCKERS, task, passage_of(blocker, kind), blocker->identity.id), 0);
    task_reconsider(ctx, task);
}

void graph_link(Context *ctx, int64_t task, const Task *blocker, EdgeKind kind)
{
    Key key = TEAM_KEY(ctx, TABLE_DEPENDENTS, blocker->identity.id, task);
    EdgeKind old = (EdgeKind)store_get_number(ctx->store, key);
    /* Of two edges between the same tasks, the stricter holds. */
    kind = kind == EDGE_AFTER_END && old != EDGE_AFTER ? EDGE_AFTER_END : EDGE_AFTER;
    store_put_number(ctx->store, key, kind);
    file_edge(ctx, task, blocker, kind, old != EDGE_UNSET);
}

static bool leads_to(Context *ctx, int64_t from, int64_t target)
{
    GHashTable *seen = context_new_set(ctx);
    IntList reached = {0};
    *LIST_PUSH(ctx->arena, &reached) = from;
    for (size_t i = 0; i < reached.len; i++) {
        if (reached.items[i] == target)
            return true;
        SCAN_EACH (scan, ctx->store, graph_dependents(ctx, reached.items[i]))
            if (g_hash_table_add(seen, GINT_TO_POINTER(key_last_number(&scan.key))))
                *LIST_PUSH(ctx->arena, &reached) = key_last_number(&scan.key);
    }
    g_hash_table_remove_all(seen);
    return false;
}

bool graph_link_checked(Context *ctx, int64_t task, const Task *blocker, EdgeKind kind, GError **error)
{
    if (leads_to(ctx, task, blocker->identity.id))
        return fail(error, ERROR_CONFLICT,
                    "task %" PRId64 " cannot wait for task %" PRId64 ": that would be a cycle", task,
                    blocker->identity.id);
    graph_link(ctx, task, blocker, kind);
    return true;
}

/* Takes away, again and again, the tasks that nothing waits for. What is left is in a cycle or before one. */
bool graph_check_batch(Context *ctx, NewTaskList tasks, GError **error)
{
    size_t *waiters = arena_alloc(ctx->arena, tasks.len * sizeof *waiters);
    LIST_EACH (task, tasks) {
        LIST_EACH (edge, task->blockers) {
            if (!edge->task && (size_t)edge->index >= tasks.len)
                return fail(error, ERROR_INVALID, "a task waits for one that is not in the request");
            if (!edge->task)
                waiters[edge->index]++;
        }
    }
    IntList gone = {0};
    for (size_t i = 0; i < tasks.len; i++)
        if (!waiters[i])
            *LIST_PUSH(ctx->arena, &gone) = (int64_t)i;
    for (size_t i = 0; i < gone.len; i++)
        LIST_EACH (edge, tasks.items[gone.items[i]].blockers)
            if (!edge->task && !--waiters[edge->index])
                *LIST_PUSH(ctx->arena, &gone) = edge->index;
    return gone.len == tasks.len || fail(error, ERROR_INVALID, "the tasks wait for each other in a cycle");
}

void graph_propagate(Context *ctx, const Task *blocker)
{
    SCAN_EACH (scan, ctx->store, graph_dependents(ctx, blocker->identity.id))
        file_edge(ctx, key_last_number(&scan.key), blocker, (EdgeKind)store_get_number(ctx->store, scan.key),
                  true);
}

Passage graph_passage(Context *ctx, int64_t task, int64_t *blocker)
{
    Scan scan = graph_blockers(ctx, task);
    if (!scan_next(ctx->store, &scan))
        return PASSAGE_FREE;
    *blocker = key_last_number(&scan.key);
    return (Passage)key_number(&scan.key, 1);
}

static int compare_ids(const void *first, const void *second)
{
    int64_t a = *(const int64_t *)first, b = *(const int64_t *)second;
    return (a > b) - (a < b);
}

IntList graph_obstacles(Context *ctx, int64_t task)
{
    IntList ids = {0};
    SCAN_EACH (scan, ctx->store, graph_blockers(ctx, task)) {
        if (key_number(&scan.key, 1) == PASSAGE_FREE)
            break;
        *LIST_PUSH(ctx->arena, &ids) = key_last_number(&scan.key);
    }
    if (ids.len)
        qsort(ids.items, ids.len, sizeof *ids.items, compare_ids);
    return ids;
}
