/* Uses a command's output to tell whether it could not run, or ran and failed. */
#pragma once

#include <stdbool.h>

#include "base/arena.h"

typedef struct {
    const char *program;     /* NULL if none was missing */
    bool is_not_executable;  /* the program exists, but is not executable */
    bool is_outside_project; /* the command itself names the program, and no change to the project would
                                supply it */
} MissingProgram;

/*
 * `status` is as from waitpid. The command saw the folder `real_workspace` at the path `workspace`. A script
 * that the project lacks does not count, because the task may be to write it.
 */
MissingProgram missing_program_find(const char *command, const char *output, int status,
                                    const char *workspace, const char *real_workspace, Arena *arena);
