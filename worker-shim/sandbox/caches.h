/* Where package managers keep their downloads in a sandbox. */
#pragma once

#include "worker-shim/sandbox/runtime.h"

/* Adds the mounts to bubblewrap's command, and the variables to the program. */
void caches_add(Command *command, const Confinement *confinement, Program *program);
