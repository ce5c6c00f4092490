/*
 * The variables that a lead's agent must pass to `lead mcp`, because local workers inherit only the
 * environment of `lead mcp`.
 */
#pragma once

#include <stdbool.h>

#include "base/arena.h"

#define HOME_VARIABLE "SQUADBUS_HOME"

/*
 * Sets `names` to the sorted names. The variables of agents, proxies and certificates are included even if
 * they are unset. Any other variable, such as a region or a mirror, is included if it is set now and a
 * sandbox would let it through.
 */
bool variables_for_workers(TextList *names, Arena *arena, GError **error);
