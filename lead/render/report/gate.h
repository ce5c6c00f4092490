/* How a gate went, in words, for the reports that list each one. */
#pragma once

#include "lead/render/screen.h"
#include "schemas/types.h"

typedef struct {
    Style style; /* STYLE_GOOD only if it passed */
    const char *word;
    const char *detail;
} GateStanding;

GateStanding gate_standing(const GateResult *gate, Arena *arena);
