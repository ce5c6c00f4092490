/*
 * What standard error shows while a team is followed. A terminal gets a line for each notable event, prompts
 * for approvals, and live status lines at the bottom. A file or a pipe gets only remarks and approvals. Both
 * get members' messages to the lead.
 */
#pragma once

#include "lead/core/lead.h"

typedef struct Progress Progress;

/* `team` must outlive the result. Agents' questions are shown even without `shows_approvals`. */
Progress *progress_new(Lead *lead, const TeamView *team, bool shows_approvals, bool is_quiet);
/* Erases the status lines. */
void progress_free(Progress *progress);

void progress_note(Progress *progress, const char *text);
