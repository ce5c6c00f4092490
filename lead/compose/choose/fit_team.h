/* Fits a team to the files that its work involves: its size, who needs an approved plan, and the briefing. */
#pragma once

#include "lead/compose/run_draft.h"

/* Call this after the plan is applied, and before run_draft_compile. Each choice adds its reason. */
bool fit_team(Lead *lead, RunDraft *draft, GError **error);
/* The same, but the team keeps its size. */
bool fit_team_keeping_size(Lead *lead, RunDraft *draft, GError **error);
/* Adds to the briefing of each agent. */
void run_draft_brief(RunDraft *draft, const char *template, Arena *arena);
/* Replaces the team with one agent, if `draft->offers_solo`. The caller then compiles the draft again. */
bool fit_team_to_solo(Lead *lead, RunDraft *draft, GError **error);
