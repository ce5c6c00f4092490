/* What the checks of an audit found. */
#pragma once

#include "schemas/types.h"

/* Builds the finding of a check that has ended, in the arena. The host is NULL if the check never ran. */
Finding finding_of(const Task *task, Arena *arena);
/* Sorts the worst findings first, and equal ones by task id. */
void findings_sort(FindingList *findings);

/* A notable finding is a warning or worse. A fatal one is critical or unknown, and fails the run. */
bool finding_is_notable(const Finding *finding);
bool finding_is_fatal(const Finding *finding);
/* Whether the finding is notable, or was notable in the previous audit. */
bool finding_is_or_was_notable(const Finding *finding);
/* Returns a text such as " (was ok)", or "" if the severity has not changed. */
const char *finding_change(const Finding *finding, Arena *arena);

const char *severity_name(Severity severity);
