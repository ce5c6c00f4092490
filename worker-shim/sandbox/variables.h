/* The variables that a confined program loses. */
#pragma once

#include "base/program.h"
#include "schemas/types.h"

/* The program's environment is g_malloc'd. Adds the names of the secrets among them to `withheld`. */
bool variables_strip(const Confinement *confinement, Program *program, TextList *withheld, Arena *arena,
                     GError **error);
