/* What a confined program may see and write. */
#pragma once

#include "base/program.h"
#include "schemas/types.h"
#include "worker-shim/sandbox/view.h"

/* All that counts as its workspace. */
static inline const char *policy_tree(const Confinement *confinement)
{
    return confinement->checkout ? confinement->checkout : confinement->workspace;
}

/* NULL on failure. */
View *policy_view(const Confinement *confinement, const Program *program, Arena *arena, GError **error);
/* Whether an agent, this one or another in the same workspace, may have chosen what the path leads to. */
bool policy_distrusts(const Confinement *confinement, const View *view, const char *path, Arena *arena);
/* On our PATH, but not where an agent could have put it. NULL if there is none. */
const char *policy_find_program(const Confinement *confinement, const View *view, const char *name,
                                Arena *arena);
/* The package cache of all agents that write. It is never the user's own, whose contents run unconfined. */
const char *policy_shared_cache(Arena *arena);
