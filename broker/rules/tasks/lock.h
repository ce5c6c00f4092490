/*
 * Path locks. A glob's stem is its leading segments that have no wildcard, and two globs conflict when one's
 * stem begins with the other's.
 */
#pragma once

#include "broker/rules/core/records.h"

/* Each segment of the stem ends with `/`, so that `src/` is not a prefix of `src2/`. */
const char *glob_stem(Context *ctx, const char *glob);
/* Refuses a glob that leads out of the workspace, and rewrites the others in one standard form. */
bool globs_normalise(Context *ctx, TextList *globs, GError **error);
/* Refuses if another member holds a conflicting lock. The error names that member. */
bool locks_check(Context *ctx, TextList globs, int64_t member, GError **error);
typedef bool (*LockFilter)(Context *ctx, const Lock *lock, const void *data);
/* Finds the first conflicting lock that the filter accepts. */
bool locks_find(Context *ctx, TextList globs, LockFilter filter, const void *data, Lock *lock);
/* Locks a task's paths for the member that has just claimed it. */
void locks_declare(Context *ctx, const Member *member, TextList globs);
void locks_release_all(Context *ctx, int64_t member);
/* The other members' locks, as pairs of a glob and its holder's name. */
PairList locks_of_others(Context *ctx, int64_t member);

/*
 * An idle lock is one that a member took outside any task and still holds while idle (`hoards` in its
 * record). Nothing would ever release such a lock, so the tasks that it holds back are stuck. A team that
 * stops by itself releases such locks instead: see stop.c.
 */
/* Call this when the member's roster or its locks have changed. */
void idle_locks_note_change(Context *ctx, const Member *member);
/* Call this after the scheduler has run. Returns whether any tasks must now be evaluated again. */
bool idle_locks_review(Context *ctx);
/* Returns a message if the task is stuck behind an idle lock, and otherwise NULL. */
const char *idle_locks_why_stuck(Context *ctx, const Task *task);
