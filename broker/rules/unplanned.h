/* Work that a run's blueprint did not foresee. It must neither miss the merge nor get round the reviews. */
#pragma once

#include "broker/rules/context.h"

/* For a task that has completed. */
void unplanned_conclude(Context *ctx, Task *task);
