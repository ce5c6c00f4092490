#include "broker/rules/tasks/cycle.h"

#include "broker/rules/core/walk.h"

enum {
    /* A team that keeps adding edges must not starve a request, so after this many new starts a search runs
     * to its end. */
    MAX_RESTARTS = 3,
};

/* A search along the edges in one direction, which can be taken one edge at a time. */
typedef struct {
    Table table;
    GHashTable *origins; /* maps each node reached to the starting node that led to it */
    IntList reached;
    size_t starts;  /* how many of `reached` it started from */
    size_t current; /* the index in `reached` of the node whose edges `scan` follows */
    Scan scan;
} Side;

/* The two sides take turns, so the smaller side of the graph bounds the cost. */
typedef struct {
    Memo memo;
    Arena *arena;
    int64_t team, edges; /* the search is valid while the team has as many edges */
    int restarts, turn;
    Side sides[2];
    bool is_over;
    int64_t meeting; /* a node that both sides have reached, or 0 */
} Search;

static int64_t origin_of(const Side *side, int64_t node)
{
    return GPOINTER_TO_INT(g_hash_table_lookup(side->origins, GINT_TO_POINTER(node)));
}

static void mark_reached(Search *search, Side *side, int64_t node, int64_t origin)
{
    g_hash_table_insert(side->origins, GINT_TO_POINTER(node), GINT_TO_POINTER(origin));
    *LIST_PUSH(search->arena, &side->reached) = node;
}

static void search_free(Memo *memo)
{
    Search *search = (Search *)memo;
    g_hash_table_unref(search->sides[0].origins);
    g_hash_table_unref(search->sides[1].origins);
    arena_free(search->arena);
}

static Search *search_new(Context *ctx, const IntList starts[2])
{
    Arena *arena = arena_new();
    Search *search = ARENA_NEW(arena, Search);
    *search = (Search){{search_free}, arena, ctx->team->id, .edges = ctx->team->edges};
    for (int i = 0; i < 2; i++) {
        Table table = i ? TABLE_BLOCKERS : TABLE_DEPENDENTS;
        search->sides[i] = (Side){table, g_hash_table_new(NULL, NULL), .starts = starts[i].len,
                                  .scan = scan_all(TEAM_KEY(ctx, table, starts[i].items[0]))};
        LIST_EACH (node, starts[i])
            mark_reached(search, &search->sides[i], *node, *node);
    }
    LIST_EACH (node, starts[0])
        if (!search->meeting && origin_of(&search->sides[1], *node))
            search->meeting = *node;
    search->is_over = search->meeting != 0;
    return search;
}

/* Follows one edge of the side whose turn it is, or moves that side on to its next node. */
static void search_step(Context *ctx, Search *search)
{
    Side *side = &search->sides[search->turn];
    if (!scan_next(ctx->store, &side->scan)) {
        search->is_over = ++side->current == side->reached.len;
        if (!search->is_over)
            side->scan = scan_all(TEAM_KEY(ctx, side->table, side->reached.items[side->current]));
        return;
    }
    int64_t node = key_last_number(&side->scan.key);
    if (!origin_of(side, node))
        mark_reached(search, side, node, origin_of(side, side->reached.items[side->current]));
    search->turn = !search->turn;
    search->meeting = origin_of(&search->sides[search->turn], node) ? node : 0;
    search->is_over = search->meeting != 0;
}

static bool starts_from(const Side *side, IntList nodes)
{
    return side->starts == nodes.len &&
           memcmp(side->reached.items, nodes.items, nodes.len * sizeof *nodes.items) == 0;
}

/* Takes over the search that an earlier try of this command has left, or begins a new one. */
static Search *take_search(Context *ctx, const IntList starts[2])
{
    GPtrArray *memos = ctx->command->memos;
    for (guint i = 0; memos && i < memos->len; i++) {
        Search *kept = memos->pdata[i];
        if (kept->memo.free != search_free || kept->team != ctx->team->id ||
            !starts_from(&kept->sides[0], starts[0]) || !starts_from(&kept->sides[1], starts[1]))
            continue;
        g_ptr_array_steal_index(memos, i);
        if (kept->edges == ctx->team->edges)
            return kept;
        Search *fresh = search_new(ctx, starts);
        fresh->restarts = kept->restarts + 1;
        search_free(&kept->memo);
        return fresh;
    }
    return search_new(ctx, starts);
}

bool graph_check_edges(Context *ctx, IntList tasks, IntList blockers, GError **error)
{
    if (!tasks.len || !blockers.len)
        return true;
    Search *search = take_search(ctx, (IntList[]){tasks, blockers});
    /* The broker's own commands are not tried again, so their searches run to the end. */
    bool may_pause = ctx->command->key && search->restarts < MAX_RESTARTS;
    int64_t limit = store_work(ctx->store) + command_budget(ctx->command);
    while (!search->is_over && (!may_pause || store_work(ctx->store) < limit))
        search_step(ctx, search);
    bool is_over = search->is_over;
    /* A join is named by its first task. */
    int64_t task = origin_of(&search->sides[0], search->meeting) % FIRST_JOIN,
            blocker = origin_of(&search->sides[1], search->meeting);
    if (ctx->command->memos)
        g_ptr_array_add(ctx->command->memos, search);
    else
        search_free(&search->memo);
    if (!is_over)
        command_try_again(ctx);
    return !task ||
           fail(error, ERROR_CONFLICT,
                "task %" PRId64 " cannot wait for task %" PRId64 ": that would be a cycle", task, blocker);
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
