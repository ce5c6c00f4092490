/*
 * The runtime `tmux`. Each shim has its own tmux server, `tmux -L squadbus-TEAM-MEMBER`, which reads no
 * configuration. The server ends with its shim, and is separate from the user's own tmux sessions.
 */
#pragma once

#include "base/arena.h"
#include "base/program.h"

/* Makes the program, which must have an environment, run in a pane. `name` is TEAM/MEMBER. */
bool pane_wrap(const char *name, const char *worker_folder, Program *program, Arena *arena, GError **error);
