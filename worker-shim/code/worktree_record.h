/* Where a host's worktrees are, and the record that it keeps of each. */
#pragma once

#include "schemas/types.h"

/* In a worker's folder: its agent has used tools of its own while a check ran, so what is new may be work. */
#define WORKER_WROTE_DURING_CHECKS "went-on"

/* What follows the name of a worktree that is kept for its user, and of one that is being removed. */
#define WORKTREE_KEPT_MARK ".kept-"
#define WORKTREE_REMOVED_MARK ".removed-"

/* For g_free. It has the team's time, as a broker that is restored or starts anew uses its ids again. */
char *member_folder_name(const Placement *placement);
/* Where a member works on a joined host if it names no folder. For g_free. */
char *member_workspace_path(const HostPolicy *policy, const Placement *placement);
const char *worktree_name(int64_t team, int64_t member, int64_t created_at, bool is_local, Arena *arena);
/* The team, member and time that worktree_name was given. */
Placement worktree_owner(const char *name);
/* The paths of the worktrees in this folder whose names have this mark, sorted. */
TextList worktrees_marked(const char *folder, const char *mark, Arena *arena);
/* `policy` is NULL on a team's local host. */
const char *worktree_path(const char *name, const HostPolicy *policy, Arena *arena);

bool worktree_is_recorded(const char *name);
/* Those of one team's local host; with 0, those of the joined host. */
TextList worktrees_recorded(int64_t local_team, Arena *arena);
/* Held while a step works on it. -1 on failure. */
int worktree_lock(const char *name, GError **error);

bool worktree_load(const char *name, Worktree *worktree, Arena *arena, GError **error);
bool worktree_store(const char *name, const Worktree *worktree, GError **error);
void worktree_forget(const char *name);
