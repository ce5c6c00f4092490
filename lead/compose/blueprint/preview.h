/* Showing a team before it is created. */
#pragma once

#include "schemas/types.h"

/* The result points into the request. */
DryRun preview_of(const TeamCreate *request, Arena *arena);
