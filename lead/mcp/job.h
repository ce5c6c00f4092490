/* One call to `lead mcp`, served in a child of its own so that it may block. */
#pragma once

#include "lead/core/lead.h"
#include "lead/render/screen.h"

/*
 * Reads a ToolJob on standard input, and prints an object with the new `bookmark` and a `result` or an
 * `error`.
 */
bool job_serve(Lead *lead, const Screen *screen, GError **error);
