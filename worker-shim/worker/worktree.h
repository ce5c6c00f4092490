/* Sets up a worker's worktree. The git commands run in steps; see code/steps.h. */
#pragma once

#include "worker-shim/worker/shim.h"

/* Chooses the worktree's paths, and makes it the shim's workspace. */
void worktree_init(Shim *shim, const Assignment *first);
/* Prepares the worktree for the claim in `worker.prepared`, or for the agent's start if that is empty. */
void worktree_prepare(Shim *shim);
void worktree_report_unprepared(Shim *shim);
