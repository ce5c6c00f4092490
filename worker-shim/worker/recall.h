/* What a prompt repeats from the scratchpad, as the worker's folder shows it now. */
#pragma once

#include "worker-shim/worker/prompt.h"
#include "worker-shim/worker/shim.h"

Recall recall_gather(const Shim *shim, Arena *arena);
