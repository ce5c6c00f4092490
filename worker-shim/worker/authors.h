/* Before a review's findings or a test's failure go to the broker, the shim finds who wrote the lines. */
#pragma once

#include "worker-shim/worker/step.h"

/* Whether the shim's task is a test in a worktree. */
bool authors_wanted_for_failure(const Shim *shim);
/* Starts the step `authors` for the findings or, if there are none, for the text of the result. */
Step *authors_start(Shim *shim, const TaskResult *end, StepEnded ended, void *data);
/* Sets `end->authors` from the step's output. If the step has failed, the broker chooses an author. */
void authors_read(Shim *shim, StepResult result, const char *output, TaskResult *end, Arena *arena);
