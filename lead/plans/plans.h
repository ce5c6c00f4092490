/* Plans as input: a plan file, or an AA-MA task, takes the place of a blueprint's members and tasks. */
#pragma once

#include "lead/compose/run_draft.h"

/*
 * Compiles a run whose blueprint is chosen. First it applies the plan that the settings name, if any, and
 * fits the team to the work. A draft with no goal gets the goal of the plan.
 */
bool plans_compile_run(Lead *lead, RunDraft *draft, GError **error);
/* Makes an issue of the remote `origin` the draft's goal. A goal that the draft has already is added to it.
 */
bool plans_take_issue(Lead *lead, int64_t number, RunDraft *draft, GError **error);
/* Renders the plan as a briefing template for a session. `*briefing` is NULL if no plan was asked for. */
bool plans_compose_briefing(Lead *lead, RunDraft *draft, const char **briefing, GError **error);

/*
 * The title of the active milestone of the AA-MA task that --aa-ma names, or of the only task. NULL if there
 * is none, or it cannot be read.
 */
const char *plans_active_milestone(Lead *lead, const RunDraft *draft);
