#include "broker/rules/tasks/queue.h"

#include <string.h>

#include "broker/rules/tasks/lane.h"
#include "broker/rules/tasks/lock.h"

enum {
    HIGHEST_PRIORITY = 1000000,
};

/* Appends a rank and the id, so that keys sort by highest priority and then by oldest task. */
static Key with_rank(Key key, const Task *task)
{
    return key_with_number(key_with_number(key, HIGHEST_PRIORITY - task->spec.priority), task->identity.id);
}

static Key with_lane(Key key, const Lane *lane)
{
    return key_with_number(key_with_number(key, lane->assignee), lane->hash);
}

static Key lane_key(Context *ctx, Table table, const Lane *lane)
{
    return with_lane(TEAM_KEY(ctx, table), lane);
}

static Key queue_key(Context *ctx, const Lane *lane, const Task *task)
{
    return with_rank(key_with_number(lane_key(ctx, TABLE_QUEUE, lane), task->spec.paths.len > 0), task);
}

Scan queue_scan(Context *ctx, const Lane *lane, bool only_with_paths)
{
    Key all = lane_key(ctx, TABLE_QUEUE, lane);
    return scan_all(only_with_paths ? key_with_number(all, true) : all);
}

/*
 * With `exact`, returns the key of this stem alone. Otherwise returns the prefix of all stems that begin with
 * this one.
 */
static Key stem_key(Context *ctx, const char *stem, size_t size, bool exact)
{
    return key_with_text(key_with_text(TEAM_KEY(ctx, TABLE_SHELVES), stem, size), "", exact);
}

static Key shelf_key(Context *ctx, const Lane *lane, const char *glob)
{
    const char *stem = glob_stem(ctx, glob);
    return with_lane(stem_key(ctx, stem, strlen(stem), true), lane);
}

static void list_as_ready(Context *ctx, const Lane *lane, const Task *task)
{
    store_put(ctx->store, with_rank(lane_key(ctx, TABLE_READY, lane), task), &QUEUED_TYPE,
              &(Queued){task->identity.id, task->spec.priority, task->spec.paths});
}

/* A lock that belongs to no claim shelves nothing, because its holder may take the task itself. */
static bool belongs_to_claim(G_GNUC_UNUSED Context *ctx, const Lock *lock, G_GNUC_UNUSED const void *data)
{
    return lock->task != 0;
}

static bool is_locked_by_claim(Context *ctx, const char *glob)
{
    return locks_find(ctx, (TextList){&glob, 1, 1}, belongs_to_claim, NULL, &(Lock){0});
}

/*
 * Moves the shelf's best task back to its lane. The task keeps its `shelf`, so that the shelf's next task is
 * moved back when this one leaves the lane.
 */
static void unshelve_best(Context *ctx, Key shelf)
{
    Scan scan = scan_all(shelf);
    const Task *best = scan_next(ctx->store, &scan) ? task_get(ctx, key_last_number(&scan.key)) : NULL;
    if (!best || is_locked_by_claim(ctx, best->scheduling.shelf))
        return;
    Lane lane = lane_of(ctx, best);
    store_delete(ctx->store, scan.key);
    list_as_ready(ctx, &lane, best);
    ctx->pending.reconsider = true;
}

static void remove_from_ready_or_shelf(Context *ctx, const Lane *lane, Task *task)
{
    store_delete(ctx->store, with_rank(lane_key(ctx, TABLE_READY, lane), task));
    if (task->scheduling.shelf) {
        Key shelf = shelf_key(ctx, lane, task->scheduling.shelf);
        if (!store_delete(ctx->store, with_rank(shelf, task)))
            unshelve_best(ctx, shelf);
    }
    task->scheduling.shelf = NULL;
    record_changed(ctx, task);
}

void queue_add(Context *ctx, const Lane *lane, Task *task)
{
    assert_consistent(ctx,
                      task->status == TASK_PENDING && !task->scheduling.queued && !task->scheduling.shelf);
    store_put_number(ctx->store, queue_key(ctx, lane, task), 0);
    list_as_ready(ctx, lane, task);
    task->scheduling.queued = true;
    record_changed(ctx, task);
}

void queue_remove(Context *ctx, const Lane *lane, Task *task)
{
    g_assert(task->scheduling.queued);
    index_remove(ctx, queue_key(ctx, lane, task));
    remove_from_ready_or_shelf(ctx, lane, task);
    task->scheduling.queued = false;
}

/* Returns whether the task has left the ready list. */
static bool shelve(Context *ctx, const Lane *lane, const Queued *queued)
{
    LIST_EACH (glob, queued->paths) {
        if (strlen(*glob) >= KEY_TEXT_BYTES || !is_locked_by_claim(ctx, *glob))
            continue;
        Task *task = task_get(ctx, queued->task);
        remove_from_ready_or_shelf(ctx, lane, task);
        task->scheduling.shelf = *glob;
        store_put_number(ctx->store, with_rank(shelf_key(ctx, lane, *glob), task), 0);
        return true;
    }
    /*
     * The task stays in the ready list, so it must no longer hold back the tasks behind it on its former
     * shelf.
     */
    Task *task = task_get(ctx, queued->task);
    if (task->scheduling.shelf) {
        remove_from_ready_or_shelf(ctx, lane, task);
        list_as_ready(ctx, lane, task);
    }
    return false;
}

int64_t lane_count_claimable(Context *ctx, const Lane *lane, int64_t member, int64_t limit, Queued *best)
{
    int64_t count = 0;
    Scan scan = scan_all(lane_key(ctx, TABLE_READY, lane));
    while (count < limit && !ctx->pending.interrupted && scan_next(ctx->store, &scan)) {
        Queued queued;
        record_read(ctx, scan.key, &QUEUED_TYPE, &queued);
        if (!locks_check(ctx, queued.paths, member, NULL))
            ctx->pending.interrupted = shelve(ctx, lane, &queued) && !slice_has_room(ctx);
        else if (!count++ && best)
            *best = queued;
    }
    return count;
}

static void unshelve_best_of_each(Context *ctx, Key prefix)
{
    for (Scan scan = scan_all(prefix); scan_next(ctx->store, &scan);) {
        Key shelf = scan.key;
        /* Dropping the rank and the task's id leaves the shelf's own key. */
        shelf.size -= 2 * sizeof(int64_t);
        unshelve_best(ctx, shelf);
        scan = scan_after(prefix, key_with_number(shelf, INT64_MAX));
    }
}

void queues_unshelve(Context *ctx, const char *glob)
{
    const char *stem = glob_stem(ctx, glob);
    size_t size = strlen(stem);
    for (size_t end = 0; end < MIN(size, KEY_TEXT_BYTES + 1); end++)
        if (!end || stem[end - 1] == '/')
            unshelve_best_of_each(ctx, stem_key(ctx, stem, end, true));
    if (size <= KEY_TEXT_BYTES)
        unshelve_best_of_each(ctx, stem_key(ctx, stem, size, false));
}
