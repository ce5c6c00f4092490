/* Serves one call to `lead mcp`. Each call runs in its own child process, so that it may block. */
#pragma once

#include "lead/core/lead.h"
#include "lead/render/screen.h"

/*
 * Reads a ToolJob on standard input, and prints an object with the new `bookmark` and a `result` or an
 * `error`.
 */
bool job_serve(Lead *lead, const Screen *screen, GError **error);
