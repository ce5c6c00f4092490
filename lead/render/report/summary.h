/* The summary that ends a report: at most six lines, plus any warnings. */
#pragma once

#include "lead/render/screen.h"
#include "schemas/types.h"

/* The label of the line that names folders on this machine. */
#define LABEL_KEPT "Kept in"

Summary report_summarise(const Report *report, Arena *arena);
/*
 * Returns "FILE:LINE: TEXT", without the parts that the finding lacks. The result is not escaped for a
 * terminal.
 */
const char *review_finding_describe(const ReviewFinding *finding, Arena *arena);

typedef struct {
    Style style; /* STYLE_GOOD only if it passed */
    const char *word;
    const char *detail;
} GateStanding;

GateStanding gate_standing(const GateResult *gate, Arena *arena);
