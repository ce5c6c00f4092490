/* Keeps a host's mirrors quick and few. */
#pragma once

#include "base/arena.h"

/* Joins their small packs, and drops those of other machines' repositories that have long been idle. */
void mirrors_tend(Arena *arena);
