/*
 * The edges between tasks. Each edge is indexed by its blocker's state, so one lookup tells whether a task is
 * ready.
 *
 * When many tasks of a large request have the same blockers, the edges go through one node, a join: the tasks
 * wait for the join, and the join waits for the blockers. So m tasks after n tasks need m + n edges. A join
 * is not a task, and these functions look through it unless they say otherwise.
 */
#pragma once

#include "broker/rules/core/walk.h"

/* The worst state comes first. These numbers are stored. */
typedef enum {
    BLOCKER_FAILED = 0, /* the blocker had to succeed, and has ended otherwise */
    BLOCKER_OPEN = 1,
    BLOCKER_MET = 2,
    BLOCKER_JOIN = 3, /* the blocker is a join, whose own blockers have the states */
} BlockerState;

static inline bool graph_is_join(int64_t node)
{
    return node >= FIRST_JOIN;
}

/* Returns EDGE_UNSET if the task does not wait for the blocker. */
EdgeKind graph_edge(Context *ctx, int64_t task, int64_t blocker);
/* Adds an edge to a task or a join. The caller must know that it closes no cycle. */
void graph_link(Context *ctx, int64_t task, const Task *blocker, EdgeKind kind);
/* Makes a new task wait for the blockers of the join. */
void graph_link_to_join(Context *ctx, int64_t task, int64_t join);
/* Adds an edge unless it would close a cycle. */
void graph_try_link(Context *ctx, int64_t task, const Task *blocker, EdgeKind kind);
/* Makes the task wait for the completed blockers of `other`, so that it gets their results and commits. */
void graph_share_inputs(Context *ctx, int64_t task, const Task *other);

/* The tasks and joins that wait for the blocker, except its own follow-ups. */
IntList graph_waiters(Context *ctx, const Task *blocker);
/* Caches the result of graph_waiters in the blocker, until it gets another edge. NULL clears the cache. */
void graph_note_waiters(Context *ctx, int64_t blocker, const IntList *waiters);

/*
 * Call this when a task has ended or been reopened. It updates the index of the task's edges, and marks the
 * task's dependents to be evaluated again.
 */
void graph_propagate(Context *ctx, const Task *blocker);
WalkAction graph_visit_dependent;
/* Marks the join's tasks to be evaluated again, if its worst blocker has changed in a way that they show. */
void graph_evaluate_join(Context *ctx, int64_t join);
/*
 * Returns the worst state among the task's blockers. If the task has any, `blocker` is set to one in that
 * state.
 */
BlockerState graph_worst_blocker(Context *ctx, int64_t task, int64_t *blocker);
/* The ids of at most `most` blockers that still keep the task from running, in ascending order. */
IntList graph_unmet_blockers(Context *ctx, int64_t task, size_t most);

/* A scan over the tasks at the other end of one task's edges. */
typedef struct {
    int64_t task; /* the task that the scan has reached */
    int64_t origin;
    Table table;
    Scan direct, joined;
    bool is_in_join;
} EdgeScan;

EdgeScan graph_blockers(Context *ctx, int64_t task);
EdgeScan graph_dependents(Context *ctx, int64_t blocker);
bool graph_scan_next(Context *ctx, EdgeScan *scan);
#define EDGE_EACH(edge, ctx, start) for (EdgeScan(edge) = (start); graph_scan_next(ctx, &(edge));)
