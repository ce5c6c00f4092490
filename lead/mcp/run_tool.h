/* The RunBlueprint tool. It pins the team that it starts. */
#pragma once

#include <jansson.h>

#include "lead/core/lead.h"

json_t *run_tool_serve(Lead *lead, const void *arguments, GError **error);
