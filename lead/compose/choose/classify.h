/* What kind of work a goal asks for, and so which blueprint `lead launch` starts from. */
#pragma once

#include "lead/compose/run_draft.h"

/*
 * Used in place of run_draft_choose. It sets the type and gives the reason, and guesses if the goal is
 * unclear. `milestone` is the title of the active AA-MA milestone, or NULL.
 */
bool classify_goal(Lead *lead, RunDraft *draft, const char *milestone, GError **error);
