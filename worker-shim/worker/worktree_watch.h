/*
 * Reads the member's worktree without interrupting its turns: when the lead wants to see the changes, and
 * from time to time while another member may be changing the same lines.
 */
#pragma once

#include "worker-shim/worker/shim.h"

typedef struct WorktreeWatch WorktreeWatch;

WorktreeWatch *worktree_watch_new(Shim *shim);
/* Call this only once no step is running. */
void worktree_watch_free(WorktreeWatch *watch);
/* Call this for each assignment. */
void worktree_watch_update(WorktreeWatch *watch);
/* Call this when a persistent agent has used a tool that can write. */
void worktree_watch_note_write(WorktreeWatch *watch);
