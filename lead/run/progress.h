/*
 * What standard error shows while a team is followed. On a terminal that is one line that updates, under a
 * line for each notable event. Elsewhere it is only remarks and approvals.
 */
#pragma once

#include "client/client.h"

typedef struct Progress Progress;

/* Until it is freed, standard output goes to standard error. `team` must outlive it. */
Progress *progress_new(Client *client, const TeamView *team, bool shows_approvals);
/* Takes the updating line away. */
void progress_free(Progress *progress);

void progress_remark(Progress *progress, const char *text);
