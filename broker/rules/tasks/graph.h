/* The edges between tasks. Each is filed under what its blocker allows now, so readiness is one lookup. */
#pragma once

#include "broker/rules/core/records.h"

/* Worst first. The numbers are stored. */
typedef enum {
    BLOCKER_FAILED = 0, /* the blocker had to succeed, and has ended otherwise */
    BLOCKER_OPEN = 1,
    BLOCKER_MET = 2,
} BlockerState;

/* EDGE_UNSET if there is none. */
EdgeKind graph_edge(Context *ctx, int64_t task, int64_t blocker);
/* For an edge that is known to close no cycle. */
void graph_link(Context *ctx, int64_t task, const Task *blocker, EdgeKind kind);
/* Whether each of the tasks could wait for each of the blockers without closing a cycle. */
bool graph_check_edges(Context *ctx, IntList tasks, IntList blockers, GError **error);
/* Whether the edges that new tasks have among themselves are valid and close no cycle. */
bool graph_check_batch(Context *ctx, NewTaskList tasks, GError **error);

/* Its dependents, but for its follow-ups. */
IntList graph_waiters(Context *ctx, const Task *blocker);
/* Saves graph_waiters the walk past all follow-ups, until the next edge to the blocker. NULL forgets them. */
void graph_note_waiters(Context *ctx, int64_t blocker, const IntList *waiters);

/* After a task has ended, or has ceased to have: refiles its edges, and has its dependents reconsidered. */
void graph_propagate(Context *ctx, const Task *blocker);
/* The worst state of the task's edges, and its blocker if it has any. */
BlockerState graph_worst_blocker(Context *ctx, int64_t task, int64_t *blocker);
/* Its blockers that do not allow it, by id. */
IntList graph_unmet_blockers(Context *ctx, int64_t task);
/* The last number of each key is a blocker. */
Scan graph_blockers(Context *ctx, int64_t task);
/* The last number of each key is a dependent, and its row holds the EdgeKind. */
Scan graph_dependents(Context *ctx, int64_t blocker);
