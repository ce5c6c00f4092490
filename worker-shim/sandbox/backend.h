/* What each kind of sandbox provides. */
#pragma once

#include "base/program.h"
#include "base/text_list.h"
#include "schemas/types.h"
#include "worker-shim/sandbox/sandbox.h"

typedef struct {
    /* The workspace is absolute. The environment is a g_malloc'd copy, to change with g_environ_setenv. */
    bool (*wrap)(const Confinement *confinement, Program *program, Arena *arena, GError **error);
    /* These may be NULL. */
    const char *(*advice)(const char *output);
    bool (*owns)(const Process *process);
    const char *folder; /* where the program sees its worker's folder; NULL for its real path */
} SandboxBackend;

extern const SandboxBackend BUBBLEWRAP_BACKEND, CONTAINER_BACKEND;

/* Where the program sees its worker's folder: short enough for the address of a socket. */
#define INSIDE_FOLDER "/run/squadbus-worker"
#define INSIDE_BIN INSIDE_FOLDER "/bin"

typedef struct {
    TextList words;
    Arena *arena;
} Command;

#define ADD(command, ...)                                                                                    \
    text_list_add_all((command)->arena, &(command)->words, (const char *[]){__VA_ARGS__, NULL})

/* The real path of the folder that the program starts in. Returns NULL if it is gone. */
const char *sandbox_directory(const Confinement *confinement, Arena *arena);
void program_set_variable(Program *program, const char *name, const char *value);
/* Tells the program where it sees the entries of its worker's folder. */
void program_set_folder(Program *program, const char *folder);

/*
 * Removes from the program's g_malloc'd environment the secrets, and the variables that offer a way out of
 * the sandbox. Adds the secrets' names to `withheld`.
 */
bool sandbox_strip_variables(const Confinement *confinement, Program *program, TextList *withheld,
                             Arena *arena, GError **error);
