/* Decides which files a confined program may see and write. */
#pragma once

#include "base/program.h"
#include "schemas/types.h"
#include "worker-shim/sandbox/mount_table.h"

/* Returns the mounts that the program gets, or NULL on failure. */
MountTable *file_access_table(const Confinement *confinement, const Program *program, Arena *arena,
                              GError **error);
/* Whether this agent, or another in the same workspace, may have chosen what the path leads to. */
bool file_access_agent_controls(const Confinement *confinement, const MountTable *table, const char *path,
                                Arena *arena);
/*
 * Finds a program on our PATH, skipping the places where an agent could have put it. Returns NULL if there is
 * none.
 */
const char *file_access_find_program(const Confinement *confinement, const MountTable *table,
                                     const char *name, Arena *arena);
