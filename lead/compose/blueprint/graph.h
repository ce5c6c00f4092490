/* From tasks that name each other by key to edges between a request's tasks. */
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
 * Gives the tasks their blockers. What waits for a node with no task waits for that node's own blockers.
 * Refuses repeated and unknown keys, and cycles.
 */
bool graph_link(GraphNodeList nodes, NewTaskList tasks, GraphFault *fault, Arena *arena, GError **error);
/* Refuses more dependencies than a request may have. */
bool graph_check_size(size_t edges, GError **error);
