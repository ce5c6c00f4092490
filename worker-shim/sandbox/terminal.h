/*
 * A sandbox starts a new process session, which has no controlling terminal, so Ctrl-C and job control would
 * not work there. `worker-shim on-terminal ARGV` runs inside, and makes its standard input that terminal,
 * unless the input is a pipe.
 */
#pragma once

#include "schemas/types.h"

#define ON_TERMINAL_COMMAND "on-terminal"

/* Returns the argv to run inside the sandbox, which is `argv` itself unless the confinement `has_terminal`.
 */
const char *const *sandbox_terminal_argv(const Confinement *confinement, const char *const *argv,
                                         Arena *arena);
/* Runs the program in place of this process. Returns only on failure. */
void sandbox_run_on_terminal(char **argv, GError **error);
