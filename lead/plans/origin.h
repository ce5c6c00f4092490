/* The plan that a team came from, which travels with the team as a file of its scratchpad. */
#pragma once

#include "lead/core/lead.h"

/* The keys of tasks that come from plans. The key of a phase is its sub-plan's id, a dot and its number. */
#define KEY_STEP "step-"
#define KEY_STEP_GATE "gate-"
#define KEY_ACCEPTANCE "acceptance"
#define KEY_MILESTONE_GATE "gate"

void origin_store(const PlanOrigin *origin, Blueprint *blueprint, Arena *arena);
/* `origin->path` stays NULL if the team came from no plan. The lead must be pinned to the team. */
bool origin_load(Lead *lead, const TeamView *team, PlanOrigin *origin, GError **error);
