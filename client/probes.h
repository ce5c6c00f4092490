/* The built-in probes. A probe's script is sent with its task, so that a host needs no copy of it. */
#pragma once

#include "schemas/types.h"

/*
 * The probe's script, after the prelude that all probes share. NULL, with an error, if there is no such
 * probe.
 */
const char *probe_load(const char *name, Arena *arena, GError **error);
/*
 * Makes the task run this script from a variable, which keeps the script out of lists and reports. `name` is
 * NULL unless the script is a built-in probe.
 */
void probe_attach(TaskSpec *task, const char *name, const char *script, Arena *arena);
