/* Telling from a command's output what it lacked of the files and variables that its sandbox withholds. */
#pragma once

#include "schemas/types.h"

/* A sentence for each, with the flag that allows it. NULL if there is none. */
const char *sandbox_explain(const Confinement *confinement, const char *command, const char *output,
                            Arena *arena);
