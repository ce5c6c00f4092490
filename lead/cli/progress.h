/*
 * What standard error shows while a team is followed. On a terminal that is a ticker that updates, under a
 * line for each notable event, and the approvals as questions. Elsewhere it is only remarks and approvals.
 */
#pragma once

#include "lead/core/lead.h"

typedef struct Progress Progress;

/*  `team` must outlive it. */
Progress *progress_new(Lead *lead, const TeamView *team, bool shows_approvals);
/* Takes the ticker away. */
void progress_free(Progress *progress);

void progress_remark(Progress *progress, const char *text);
