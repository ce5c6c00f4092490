/* What each kind of sandbox provides. */
#pragma once

#include "worker-shim/sandbox/sandbox.h"

typedef struct {
    /* The workspace is absolute. The environment is a g_malloc'd copy, to change with g_environ_setenv. */
    bool (*wrap)(const Confinement *confinement, Program *program, Arena *arena, GError **error);
    /* These may be NULL. */
    const char *(*advice)(const char *output);
    bool (*owns)(const Process *process);
} Runtime;

extern const Runtime BUBBLEWRAP_RUNTIME;

void program_set_variable(Program *program, const char *name, const char *value);
/* Tells the program where it sees the entries of its worker's folder. */
void program_set_folder(Program *program, const char *folder);
