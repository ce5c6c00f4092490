/* Who uses a mirror, so that it is never removed from under them. */
#pragma once

#include <stdbool.h>

#include "base/arena.h"

/* Makes the mirror's folder if need be, and keeps it from being removed until this process ends. */
bool mirror_hold(const char *mirror, bool is_local, Arena *arena, GError **error);
/* The checkout borrows its objects, so it stays while that is there or the worktree is recorded. */
bool mirror_add_borrower(const char *mirror, const char *worktree, const char *checkout, Arena *arena,
                         GError **error);
void mirror_remove_borrower(const char *mirror, const char *worktree, Arena *arena);

/* Removes it, unless it is held or lent. */
void mirror_remove_if_unused(const char *mirror, Arena *arena);

/* Joins their small packs, and drops those of other machines' repositories that have long been idle. */
void mirrors_clean_up(Arena *arena);
