/* Who uses a mirror, so that it is never removed from under them. */
#pragma once

#include <stdbool.h>

#include "base/arena.h"

/* The base came from a repository here, and the broker may not have it. */
#define MIRROR_LOCAL_MARK "local"
/* Of one whose removal has begun. */
#define MIRROR_DROPPED_SUFFIX ".dropped"

/* Makes the mirror's folder if need be, and keeps it from being removed until this process ends. */
bool mirror_hold(const char *mirror, bool is_local, Arena *arena, GError **error);
/* The checkout borrows its objects, so it stays while that is there or the worktree is recorded. */
bool mirror_lend(const char *mirror, const char *worktree, const char *checkout, Arena *arena,
                 GError **error);
void mirror_take_back(const char *mirror, const char *worktree, Arena *arena);

/* Removes it, unless it is held or lent. */
void mirror_drop(const char *mirror, Arena *arena);
