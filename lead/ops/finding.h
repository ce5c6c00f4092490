/* What the checks of an audit found. */
#pragma once

#include "schemas/severity.h"

/* Sorts the worst findings first, and equal ones by task id. */
void findings_sort(FindingList *findings);

/* A notable finding is a warning or worse. */
bool finding_is_notable(const Finding *finding);
/* Whether the finding is notable, was notable in the previous audit, or announces a recovery. */
bool finding_is_or_was_notable(const Finding *finding);
bool findings_have_alert(FindingList findings);
/* Returns a text such as " (was ok)" or " (silenced)", or "" if there is nothing to remark. */
const char *finding_change(const Finding *finding, Arena *arena);

const char *severity_name(Severity severity);
