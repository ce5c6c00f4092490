/*
 * The variables that a lead's agent must pass to `lead mcp`, because local workers inherit only its
 * environment.
 */
#pragma once

#include <stdbool.h>

#include "base/arena.h"

#define HOME_VARIABLE "SQUADBUS_HOME"

/*
 * Their names, sorted: those of the agents, of proxies and of certificates, whether they are set or not; and
 * each other one that is set now and that a sandbox would let through, such as a region or a mirror.
 */
bool variables_for_workers(TextList *names, Arena *arena, GError **error);
