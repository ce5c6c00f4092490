/* The built-in probes. One travels with its task, so that a host needs no copy of it. */
#pragma once

#include "schemas/types.h"

/* The probe's whole text, with the prelude that all share. NULL, with an error, if there is none. */
const char *probe_load(const char *name, Arena *arena, GError **error);
/* Makes the task run this script from a variable, which keeps it out of lists and reports. `name` is NULL
 * unless it is a built-in probe. */
void probe_attach(TaskSpec *task, const char *name, const char *script, Arena *arena);
