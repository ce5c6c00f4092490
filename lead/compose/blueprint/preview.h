/* Showing a team before it is created. */
#pragma once

#include "lead/render/screen.h"
#include "schemas/types.h"

/* It points into the request. */
DryRun preview_of(const TeamCreate *request, Arena *arena);
/* For a person. */
void preview_print(const Screen *screen, const DryRun *preview, Arena *arena);
