/* Turns the keys by which tasks name each other into edges between the tasks of a request. */
#pragma once

#include "schemas/types.h"

/* One written task, which stands for `count` of the request's tasks, from the index `first` on. */
typedef struct {
    const TaskLinks *links;
    size_t first, count;
} GraphNode;

typedef LIST_OF(GraphNode) GraphNodeList;

/* Where a mistake is. */
typedef struct {
    size_t node;
    const void *value; /* the address of its key, or of one of the keys that it waits for */
} GraphFault;

/*
 * Gives the tasks their blockers. A task that waits for a node with no tasks waits for that node's own
 * blockers instead. Repeated keys, unknown keys and cycles are refused.
 */
bool graph_link(GraphNodeList nodes, NewTaskList tasks, GraphFault *fault, Arena *arena, GError **error);
/* Refuses more dependencies than a request may have. */
bool graph_check_size(size_t edges, GError **error);
