/* The tool Merge. */
#pragma once

#include <jansson.h>

#include "lead/core/lead.h"

json_t *merge_tool_serve(Lead *lead, const void *arguments, GError **error);
