/* What the checks of an audit found. */
#pragma once

#include "schemas/types.h"

/* For a check that has ended. Its host is NULL if it never ran. The texts are copied into the arena. */
Finding finding_of(const Task *task, Arena *arena);
/* The worst first, then in the order of their tasks. */
void findings_sort(FindingList *findings);

/* Whether it is worth a look, and whether it also fails the run. */
bool finding_is_notable(const Finding *finding);
bool finding_is_fatal(const Finding *finding);
/* Whether it is notable, or has just ceased to be. */
bool finding_is_news(const Finding *finding);
/* As " (was ok)", or empty. */
const char *finding_change(const Finding *finding, Arena *arena);

const char *severity_name(Severity severity);
