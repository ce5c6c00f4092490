/* Joining several blueprints into one, in which they run one after the other. */
#pragma once

#include "schemas/types.h"

typedef LIST_OF(Blueprint) Stages;

/* Puts the stages before the blueprint's own work. Of members and vars with one name, the last counts. */
void stages_join(Stages stages, Blueprint *blueprint, Arena *arena);
