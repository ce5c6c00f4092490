/*
 * The edges between tasks. Each edge is indexed by its blocker's state, so one lookup tells whether a task is
 * ready.
 */
#pragma once

#include "broker/rules/core/records.h"

/* The worst state comes first. These numbers are stored. */
typedef enum {
    BLOCKER_FAILED = 0, /* the blocker had to succeed, and has ended otherwise */
    BLOCKER_OPEN = 1,
    BLOCKER_MET = 2,
} BlockerState;

/* Returns EDGE_UNSET if the task does not wait for the blocker. */
EdgeKind graph_edge(Context *ctx, int64_t task, int64_t blocker);
/* Adds an edge. The caller must know that it closes no cycle. */
void graph_link(Context *ctx, int64_t task, const Task *blocker, EdgeKind kind);
/* Adds an edge unless it would close a cycle. */
void graph_try_link(Context *ctx, int64_t task, const Task *blocker, EdgeKind kind);
/* Makes the task wait for the completed blockers of `other`, so that it gets their results and commits. */
void graph_share_inputs(Context *ctx, int64_t task, const Task *other);
/* Whether each of the tasks could wait for each of the blockers without closing a cycle. */
bool graph_check_edges(Context *ctx, IntList tasks, IntList blockers, GError **error);
/* Whether the edges that new tasks have among themselves are valid and close no cycle. */
bool graph_check_batch(Context *ctx, NewTaskList tasks, GError **error);

/* The tasks that wait for the blocker, except its own follow-ups. */
IntList graph_waiters(Context *ctx, const Task *blocker);
/* Caches the result of graph_waiters in the blocker, until it gets another edge. NULL clears the cache. */
void graph_note_waiters(Context *ctx, int64_t blocker, const IntList *waiters);

/*
 * Call this when a task has ended or been reopened. It updates the index of the task's edges, and marks the
 * task's dependents to be evaluated again.
 */
void graph_propagate(Context *ctx, const Task *blocker);
/*
 * Returns the worst state among the task's blockers. If the task has any, `blocker` is set to one in that
 * state.
 */
BlockerState graph_worst_blocker(Context *ctx, int64_t task, int64_t *blocker);
/* The ids of the blockers that still keep the task from running, in ascending order. */
IntList graph_unmet_blockers(Context *ctx, int64_t task);
/* The last number of each key is a blocker. */
Scan graph_blockers(Context *ctx, int64_t task);
/* The last number of each key is a dependent, and its row holds the EdgeKind. */
Scan graph_dependents(Context *ctx, int64_t blocker);
