/*
 * The runtime `tmux`. Each shim has a tmux server of its own, `tmux -L squadbus-TEAM-MEMBER`, which reads no
 * configuration. So it ends with its shim, and has nothing to do with the user's sessions.
 */
#pragma once

#include "base/arena.h"
#include "base/program.h"

/* Makes the program, which must have an environment, run in a pane. `name` is TEAM/MEMBER. */
bool pane_wrap(const char *name, const char *worker_folder, Program *program, Arena *arena, GError **error);
