/* A command that cleans up after this process, if it is interrupted or killed before it can do so itself. */
#pragma once

#include "base/arena.h"

/* Returns a descriptor for cleanup_cancel, or 0 on failure. `argv` runs if that is closed any other way. */
int cleanup_arrange(const char *const *argv, Arena *arena);
/* It does nothing if the descriptor is 0, and sets it to 0. */
void cleanup_cancel(int *cleanup);
