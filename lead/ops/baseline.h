/* Telling the user, as soon as it is known, that a gate already fails on the base commit. */
#pragma once

#include "lead/core/lead.h"

typedef struct Baseline Baseline;

/* Starts watching the baseline task. No request is sent for a team without gates or without a repository. */
Baseline *baseline_watch(const Lead *lead, const TeamView *team);
/*
 * Frees the watch. If the team is at a standstill, the baseline task is first read once more, because the run
 * may have ended before the note was shown.
 */
void baseline_end(Baseline *baseline, bool at_standstill);
