/* Keeping a host's mirrors quick: each commit arrives as a pack and a ref, and git looks through them all. */
#pragma once

#include "base/arena.h"

/* Drops no object, so worktrees and other steps may use the mirrors meanwhile. A failure does no harm. */
void mirrors_consolidate(Arena *arena);
