/* Showing a worktree at the path of the user's own checkout, which is then out of sight. */
#pragma once

#include "base/program.h"
#include "schemas/types.h"
#include "worker-shim/sandbox/view.h"

/* The repository's top folder if a worktree can take its place on this host, else NULL. */
const char *placement_choose(const char *root, const char *checkout, Arena *arena);
/* The active virtual environments inside that folder, as overlays that keep them usable. */
PairList placement_environments(const char *root, char **environment, Arena *arena);
/* The files with instructions for agents in the folders above it. */
TextList placement_parent_instructions(const char *root, Arena *arena);

/* The view's mounts, with the worktree in its place and the overlays on top. */
MountList placement_mounts(const Confinement *confinement, View *view, Arena *arena);
/* An agent's own program may lie in the user's checkout. It then gets that at another path. */
void placement_keep_program(const Confinement *confinement, View *view, Program *program, MountList *mounts,
                            Arena *arena);
