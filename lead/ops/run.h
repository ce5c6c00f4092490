/* Turning a goal or a blueprint into a run. */
#pragma once

#include "lead/compose/run_draft.h"

/* Chooses the blueprint of an open draft, and compiles it. If `blueprint` is NULL, the goal chooses one. */
bool lead_compile_run(Lead *lead, const char *blueprint, RunDraft *draft, GError **error);

/* These two are for a front end that keeps no draft between proposing a run and starting it. */
bool lead_propose_run(Lead *lead, const RunRequest *request, Proposal *proposal, GError **error);
/* Starts the run, and does not follow it. It is ERROR_CONFLICT if the run is no longer as it was proposed. */
bool lead_start_run(Lead *lead, const RunRequest *request, TeamView *team, GError **error);
