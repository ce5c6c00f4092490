/* Workers with nothing to do, which wait for what an agent's shim waits for, and beat as often. */
#pragma once

#include "tests/bench/load/loop.h"

/* Prints a line once all are connected, and then goes on for that long. */
void idle_run(Loop *loop, int workers, int64_t beat, int64_t milliseconds);
