/* The tool Merge. */
#pragma once

#include <jansson.h>

#include "lead/cli/invocation.h"

json_t *merge_tool_serve(Invocation *lead, const void *arguments, GError **error);
