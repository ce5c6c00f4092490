/* `worker-shim call`: one tool call, to the shim that this process runs under. */
#pragma once

#include <glib.h>

/* Prints the result, or the error, as JSON. `arguments` is JSON, `-` for standard input, or NULL for none. */
int call_tool(const char *name, const char *arguments, GError **error);
