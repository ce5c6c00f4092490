/* What the steps of fit_team share. */
#pragma once

#include "lead/compose/choose/scope.h"
#include "lead/compose/run_draft.h"

typedef struct {
    Lead *lead;
    RunDraft *draft;
    FileKinds *kinds; /* NULL if no files are named */
    Tree tree;
    Scope scope;
    bool is_from_goal; /* the scope comes from the goal, and not from --paths */
} TeamFit;

/* May put a smaller blueprint in the place of the chosen one. */
bool sizing_apply(const TeamFit *team_fit, GError **error);
bool sizing_use_solo(const TeamFit *team_fit, GError **error);
/* Requires an approved plan from each member whose files other files depend on. */
void plan_approval_apply(const TeamFit *team_fit);
