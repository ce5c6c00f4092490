/* The tool RunBlueprint. It pins the team that it starts. */
#pragma once

#include <jansson.h>

#include "lead/cli/invocation.h"

json_t *run_tool_serve(Invocation *lead, const void *arguments, GError **error);
