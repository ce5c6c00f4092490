/* Proposing a run and starting it in two separate calls, for a front end that keeps no draft in between. */
#pragma once

#include "lead/core/lead.h"

bool lead_propose_run(Lead *lead, const RunRequest *request, Proposal *proposal, GError **error);
/* Starts the run, and does not follow it. It is ERROR_CONFLICT if the run is no longer as it was proposed. */
bool lead_start_run(Lead *lead, const RunRequest *request, TeamView *team, GError **error);
