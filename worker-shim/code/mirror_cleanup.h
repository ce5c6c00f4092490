/* Tracks the users of each mirror, and removes or repacks mirrors without disturbing them. */
#pragma once

#include <stdbool.h>

#include "base/arena.h"

/* A mirror's links to the user's objects lie beside it under this suffix, as a sandbox shows the mirror. */
#define MIRROR_LINKS_SUFFIX ".links"

/* Makes the mirror's folder if need be, and keeps it from being removed until this process ends. */
bool mirror_hold(const char *mirror, bool is_local, Arena *arena, GError **error);
/*
 * Notes that a checkout borrows the mirror's objects. The mirror stays while the checkout or its record
 * exists.
 */
bool mirror_add_borrower(const char *mirror, const char *worktree, const char *checkout, Arena *arena,
                         GError **error);
void mirror_remove_borrower(const char *mirror, const char *worktree, Arena *arena);

/* For a mirror that no other process can hold. */
void mirror_remove_unless_borrowed(const char *mirror, Arena *arena);
/* Does nothing while a process holds the mirror or a checkout borrows from it. */
void mirror_remove_if_unused(const char *mirror, Arena *arena);

/*
 * Repacks this host's mirrors, and removes those of other machines' repositories after long disuse. It also
 * removes abandoned links.
 */
void mirrors_clean_up(Arena *arena);
