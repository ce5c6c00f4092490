/* The findings of many hosts, made short enough to read. They come sorted, the worst first. */
#pragma once

#include "lead/render/records.h"
#include "schemas/types.h"

typedef struct {
    Severity severity; /* the worst there; SEVERITY_UNSET where a host lacks the check */
    bool changed;
} FindingCell;

/* Hosts with the worst findings come first. Columns are in the order of their tasks. */
typedef struct {
    TextList hosts, columns;
    FindingCell *cells; /* row after row */
} FindingGrid;

FindingGrid findings_grid(FindingList findings, Arena *arena);

/*
 * A finding that is news, with similar ones: the same finding on other hosts, or a host's other unanswered
 * checks.
 */
typedef struct {
    const Finding *first;
    TextList hosts;
    size_t checks;
    size_t changed;     /* how many of the findings have changed */
    bool with_evidence; /* only the first few of one check and severity show theirs */
} Headline;

typedef LIST_OF(Headline) HeadlineList;

HeadlineList findings_headlines(FindingList findings, Arena *arena);
/* Does for a headline what finding_change does for a finding. */
const char *headline_change(const Headline *headline, Arena *arena);

/* Returns "a", "a, b and c", or "a, b, c, d and 46 more hosts". */
const char *hosts_describe(TextList hosts, Arena *arena);
