/* What the checks of an audit found. */
#pragma once

#include "schemas/types.h"

/* For a check that has ended. Its host is NULL if it never ran. The texts are copied into the arena. */
Finding finding_of(const Task *task, Arena *arena);
/* The worst first, then in the order of their tasks. */
void findings_sort(FindingList *findings);

/* A notable finding is worth a look. A fatal one also fails the run. */
bool finding_is_notable(const Finding *finding);
bool finding_is_fatal(const Finding *finding);
/* Whether the finding is notable, or was notable in the previous audit. */
bool finding_is_news(const Finding *finding);
/* Returns a text such as " (was ok)", or "" if the severity has not changed. */
const char *finding_change(const Finding *finding, Arena *arena);

const char *severity_name(Severity severity);
