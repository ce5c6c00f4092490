/* A command that cleans up after this process, if it is interrupted or killed before it can do so itself. */
#pragma once

#include "base/arena.h"

/*
 * Arranges for `argv` to run when the returned descriptor is closed, unless cleanup_cancel closes it. Returns
 * 0 on failure.
 */
int cleanup_arrange(const char *const *argv, Arena *arena);
/* Cancels the command, and sets the descriptor to 0. It does nothing if the descriptor is 0 already. */
void cleanup_cancel(int *cleanup);
