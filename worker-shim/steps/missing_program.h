/* Telling a command that could not run from one that ran and failed, by what it printed. */
#pragma once

#include <stdbool.h>

#include "base/arena.h"

typedef struct {
    const char *program; /* NULL if none was missing */
    bool is_forbidden;   /* it is there, but not executable */
    bool is_final;       /* the command itself names it, and no change to the project would bring it */
} MissingProgram;

/*
 * `status` is as from waitpid. The command saw the folder `files` at the path `workspace`. A script that the
 * project lacks does not count, because the task may be to write it.
 */
MissingProgram missing_program_find(const char *command, const char *output, int status,
                                    const char *workspace, const char *files, Arena *arena);
