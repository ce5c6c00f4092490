/*
 * Warns about unmerged work. A step is COMPLETE once the team's branch has it, which is before the user
 * merges that branch.
 */
#pragma once

#include "lead/plans/aama.h"
#include "lead/plans/plan_team.h"

/* Adds a reason for each earlier team whose COMPLETE steps have commits that the base lacks. */
void aama_explain_unmerged(PlanTeam *plan_team, const TasksFile *tasks, const Step *active);
