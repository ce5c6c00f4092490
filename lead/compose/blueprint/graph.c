#include "lead/compose/blueprint/graph.h"

#include "base/error.h"
#include "base/suggest.h"

enum {
    MAX_EDGES = 4000000,
    CYCLE_KEYS_SHOWN = 12,
};

typedef enum {
    MARK_UNSEEN,
    MARK_OPEN,
    MARK_DONE,
} Mark;

typedef struct {
    Mark mark;
    size_t next_link;
    EdgeList blockers;
} Visit;

typedef struct {
    GraphNodeList nodes;
    GHashTable *by_key; /* maps each task key to its node */
    Visit *visits;
    IntList path; /* the open nodes, each waiting for the next */
    size_t edges;
    GraphFault *fault;
    Arena *arena;
} Graph;

/* Indexes `after` and then `after_end` as one list. Returns NULL past the end. */
static const char *const *link_at(const TaskLinks *links, size_t index)
{
    if (index < links->after.len)
        return &links->after.items[index];
    index -= links->after.len;
    return index < links->after_end.len ? &links->after_end.items[index] : NULL;
}

static bool index_keys(Graph *graph, GError **error)
{
    LIST_EACH (node, graph->nodes) {
        const char *key = node->links->key;
        if (key && !g_hash_table_insert(graph->by_key, (void *)key, node)) {
            *graph->fault = (GraphFault){(size_t)(node - graph->nodes.items), &node->links->key};
            return fail(error, ERROR_INVALID, "an earlier task has the key '%.80s' too", key);
        }
    }
    return true;
}

static bool refuse_unknown(const Graph *graph, const char *key, GError **error)
{
    Suggestion nearest = {.typed = key};
    LIST_EACH (node, graph->nodes)
        if (node->links->key)
            suggestion_consider(&nearest, node->links->key);
    g_autofree char *hint = suggestion_phrase(&nearest);
    if (!nearest.best && strchr(key, ','))
        return fail(error, ERROR_INVALID, "no task has the key '%.80s'; write several as a list, in [ ]",
                    key);
    return fail(error, ERROR_INVALID, "no task has the key '%.80s'%s", key, hint);
}

static bool refuse_cycle(const Graph *graph, size_t start, GError **error)
{
    size_t at = 0;
    while (graph->path.items[at] != (int64_t)start)
        at++;
    g_autoptr(GString) cycle = g_string_new(NULL);
    for (size_t shown = 0; at < graph->path.len && shown < CYCLE_KEYS_SHOWN; at++, shown++)
        g_string_append_printf(cycle, "%s -> ", graph->nodes.items[graph->path.items[at]].links->key);
    return fail(error, ERROR_INVALID, "these tasks wait for each other in a cycle: %s%s%s", cycle->str,
                at < graph->path.len ? "... -> " : "", graph->nodes.items[start].links->key);
}

bool graph_check_size(size_t edges, GError **error)
{
    return edges <= MAX_EDGES ||
           fail(error, ERROR_LIMIT, "the tasks have more dependencies than the limit of %d", MAX_EDGES);
}

static bool add_edges(Graph *graph, size_t waiter, size_t blocker, EdgeKind kind, GError **error)
{
    const GraphNode *node = &graph->nodes.items[blocker];
    EdgeList *edges = &graph->visits[waiter].blockers;
    EdgeList inherited = node->count ? (EdgeList){0} : graph->visits[blocker].blockers;
    graph->edges += (node->count + inherited.len) * MAX(graph->nodes.items[waiter].count, 1);
    if (!graph_check_size(graph->edges, error))
        return false;
    for (size_t i = 0; i < node->count; i++)
        *LIST_PUSH(graph->arena, edges) = (Edge){.kind = kind, .index = (int64_t)(node->first + i)};
    LIST_EACH (edge, inherited)
        *LIST_PUSH(graph->arena, edges) =
            (Edge){.kind = kind == EDGE_AFTER ? edge->kind : kind, .index = edge->index};
    return true;
}

static void open_node(Graph *graph, size_t index)
{
    graph->visits[index].mark = MARK_OPEN;
    *LIST_PUSH(graph->arena, &graph->path) = (int64_t)index;
}

/* Takes one step of a depth-first walk. Recursion is avoided because a chain may be a million tasks long. */
static bool visit_next_link(Graph *graph, GError **error)
{
    size_t index = (size_t)graph->path.items[graph->path.len - 1];
    Visit *visit = &graph->visits[index];
    const TaskLinks *links = graph->nodes.items[index].links;
    const char *const *key = link_at(links, visit->next_link);
    if (!key) {
        visit->mark = MARK_DONE;
        graph->path.len--;
        return true;
    }
    *graph->fault = (GraphFault){index, key};
    const GraphNode *found = g_hash_table_lookup(graph->by_key, *key);
    if (!found)
        return refuse_unknown(graph, *key, error);
    size_t blocker = (size_t)(found - graph->nodes.items);
    if (graph->visits[blocker].mark == MARK_OPEN)
        return refuse_cycle(graph, blocker, error);
    if (graph->visits[blocker].mark == MARK_UNSEEN) {
        open_node(graph, blocker);
        return true;
    }
    return add_edges(graph, index, blocker,
                     visit->next_link++ < links->after.len ? EDGE_AFTER : EDGE_AFTER_END, error);
}

static int compare_edges(const void *first, const void *second)
{
    const Edge *a = first, *b = second;
    return a->index != b->index ? (a->index > b->index) - (a->index < b->index) : (int)a->kind - (int)b->kind;
}

/* If there are two edges to one task, the `after` edge is kept, because it is the stricter one. */
static EdgeList remove_duplicate_edges(EdgeList edges)
{
    if (edges.len < 2)
        return edges;
    qsort(edges.items, edges.len, sizeof(Edge), compare_edges);
    size_t kept = 1;
    for (size_t i = 1; i < edges.len; i++)
        if (edges.items[i].index != edges.items[kept - 1].index)
            edges.items[kept++] = edges.items[i];
    edges.len = kept;
    return edges;
}

bool graph_link(GraphNodeList nodes, NewTaskList tasks, GraphFault *fault, Arena *arena, GError **error)
{
    g_autoptr(GHashTable) by_key = g_hash_table_new(g_str_hash, g_str_equal);
    g_autofree Visit *visits = g_new0(Visit, nodes.len);
    Graph graph = {.nodes = nodes, .by_key = by_key, .visits = visits, .fault = fault, .arena = arena};
    if (!index_keys(&graph, error))
        return false;
    for (size_t i = 0; i < nodes.len; i++) {
        if (visits[i].mark == MARK_UNSEEN)
            open_node(&graph, i);
        while (graph.path.len)
            if (!visit_next_link(&graph, error))
                return false;
    }
    for (size_t i = 0; i < nodes.len; i++) {
        EdgeList blockers = remove_duplicate_edges(visits[i].blockers);
        for (size_t copy = 0; copy < nodes.items[i].count; copy++)
            tasks.items[nodes.items[i].first + copy].blockers = blockers;
    }
    return true;
}
