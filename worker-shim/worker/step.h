/* A `worker-shim step` that runs beside the shim's main loop. */
#pragma once

#include "worker-shim/worker/shim.h"

typedef struct Step Step;

typedef enum {
    STEP_PASSED,
    STEP_REFUSED, /* a check vetoed */
    STEP_CONFLICTING,
    STEP_FAILED,
} StepResult;

/* Called once, and never from within the call that started the step. The Step is freed afterwards. */
typedef void (*StepEnded)(void *data, StepResult result, const char *output);

Step *step_start_upload(Shim *shim, const char *path, StepEnded ended, void *data);
/* Starts a step of code/steps.h on the worker's own worktree. `task` may be NULL. */
Step *step_start_code(Shim *shim, const char *name, CodeJob job, const TaskSpec *task, StepEnded ended,
                      void *data);
/* The same for a step that only reads the worktree. It goes on when the agent is interrupted or stopped. */
void step_start_reader(Shim *shim, const char *name, CodeJob job, StepEnded ended, void *data);
/*
 * `task` is NULL for TeammateIdle, and `task_id` 0 for a task that is yet to be created. `result` is what the
 * agent says of a completed task, or NULL.
 */
Step *step_start_checks(Shim *shim, HookEvent event, int64_t task_id, const TaskSpec *task,
                        const char *result, StepEnded ended, void *data);
bool shim_has_checks(const Shim *shim, HookEvent event, const TaskSpec *task);
void step_abort(Step *step);
