/* Mounts a worktree at the path of the user's own checkout, which hides that checkout. */
#pragma once

#include "base/program.h"
#include "schemas/types.h"
#include "worker-shim/sandbox/mount_table.h"

/* The repository's top folder if a worktree can take its place on this host, else NULL. */
const char *worktree_mount_point(const char *root, const char *checkout, Arena *arena);
/* The active virtual environments inside that folder, as overlays that keep them usable. */
PairList worktree_mount_overlays(const char *root, char **environment, Arena *arena);
/* The files with instructions for agents in the folders above `root`. */
TextList parent_instructions(const char *root, Arena *arena);

/* The table's mounts, with the worktree in its place and the overlays on top. */
MountList worktree_mount_list(const Confinement *confinement, MountTable *table, Arena *arena);
/* If the agent's own program lies in the user's checkout, mounts that checkout elsewhere and changes argv. */
void worktree_mount_keep_program(const Confinement *confinement, MountTable *table, Program *program,
                                 MountList *mounts, Arena *arena);
