/*
 * Path locks. A glob's stem is its leading segments that have no wildcard, and two globs conflict when one's
 * stem begins with the other's.
 */
#pragma once

#include "broker/rules/core/records.h"

/* Each segment has a `/` after it, so that `src/` does not begin `src2/`. */
const char *glob_stem(Context *ctx, const char *glob);
/* Refuses what leads out of the workspace, and spells the rest one way. */
bool globs_normalise(Context *ctx, TextList *globs, GError **error);
/* Whether no member but this one holds a lock that conflicts. The error names the holder. */
bool locks_check(Context *ctx, TextList globs, int64_t member, GError **error);
typedef bool (*LockFilter)(Context *ctx, const Lock *lock, const void *data);
/* The first lock that conflicts and that the filter picks. */
bool locks_find(Context *ctx, TextList globs, LockFilter counts, const void *data, Lock *lock);
/* Locks a task's paths for the member that has just claimed it. */
void locks_declare(Context *ctx, const Member *member, TextList globs);
void locks_release_all(Context *ctx, int64_t member);
/* Each glob with its holder. */
PairList locks_of_others(Context *ctx, int64_t member);

/*
 * Locks that a member took outside any task, and keeps while it is idle. Nothing would ever end them, so the
 * tasks that they hold back are stuck. A team that stops by itself frees them instead: see stop.c.
 */
/* Call it when the member's roster, or its locks, have changed. */
void idle_locks_note_change(Context *ctx, const Member *member);
/* Once the scheduler has had its turn. Returns whether that left tasks to evaluate. */
bool idle_locks_review(Context *ctx);
/* Why the task is stuck behind such a lock, or NULL. */
const char *idle_locks_why_stuck(Context *ctx, const Task *task);
