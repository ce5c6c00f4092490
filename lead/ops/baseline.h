/* Telling the user, as soon as it is known, that a gate already fails on the base commit. */
#pragma once

#include "client/client.h"

typedef struct Baseline Baseline;
typedef void (*BaselineFailed)(void *data, const char *notice);

/* It asks nothing for a team without gates or without a repository. */
Baseline *baseline_watch(Client *client, const TeamView *team, BaselineFailed failed, void *data);
/*
 * If the team is at a standstill, it first checks once more, because the run may have ended before the notice
 * came.
 */
void baseline_end(Baseline *baseline, bool at_standstill);
