/* Where a host's worktrees are, and the record that it keeps of each. */
#pragma once

#include "schemas/types.h"

/*
 * This file in a worker's folder says that the agent used its own tools while a check ran, so new files may
 * be work.
 */
#define WORKER_WROTE_DURING_CHECKS "went-on"

/* These suffixes mark a worktree that is kept for the user, and one that is being removed. */
#define WORKTREE_KEPT_MARK ".kept-"
#define WORKTREE_REMOVED_MARK ".removed-"

/* The name includes the team's creation time, because a restored or new broker reuses ids. For g_free. */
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

/* Whether what the member changes in its worktree is work, which must not be lost. */
static inline bool worktree_holds_work(const MemberSpec *member)
{
    return !member->read_only && !member->merges;
}

bool worktree_is_recorded(const char *name);
/* The names of the recorded worktrees of a team's local host, or of the joined host if `local_team` is 0. */
TextList worktrees_recorded(int64_t local_team, Arena *arena);
/* A step holds this lock while it works on the worktree. Returns a descriptor, or -1. */
int worktree_lock(const char *name, GError **error);

bool worktree_load(const char *name, Worktree *worktree, Arena *arena, GError **error);
bool worktree_store(const char *name, const Worktree *worktree, GError **error);
void worktree_forget(const char *name);
