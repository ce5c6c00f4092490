/* The `shell` and `command` agents: a process for each turn, and none in between. */
#pragma once

#include "worker-shim/agents/agent.h"

extern const Adapter ONESHOT_ADAPTER;
