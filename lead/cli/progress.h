/*
 * What standard error shows while a team is followed. On a terminal that is a ticker that updates, under a
 * line for each notable event, and the approvals as questions. Elsewhere it is only remarks and approvals.
 */
#pragma once

#include "client/client.h"

typedef struct Progress Progress;

/* Until it is freed, standard output goes to standard error. `team` must outlive it. */
Progress *progress_new(Client *client, const TeamView *team, bool shows_approvals);
/* Takes the ticker away. */
void progress_free(Progress *progress);

void progress_remark(Progress *progress, const char *text);
