/* Telling the user, as soon as it is known, that a gate already fails on the base commit. */
#pragma once

#include "lead/core/lead.h"

typedef struct Baseline Baseline;

/* It asks nothing for a team without gates or without a repository. */
Baseline *baseline_watch(const Lead *lead, const TeamView *team);
/*
 * If the team is at a standstill, it first checks once more, because the run may have ended before the notice
 * came.
 */
void baseline_end(Baseline *baseline, bool at_standstill);
