/* A worker's side of its worktree. The work is done by steps: see code/steps.h. */
#pragma once

#include "worker-shim/worker/shim.h"

/* Makes the worktree its workspace. */
void worktree_init(Shim *shim, const Assignment *first);
/* For the claim that the machine has noted, or with none so that the agent can start. */
void worktree_prepare(Shim *shim);
void worktree_report_unprepared(Shim *shim);
