/* Building a draft's members and tasks from a plan. Both importers use this. */
#pragma once

#include "lead/compose/choose/keywords.h"
#include "lead/compose/run_draft.h"
#include "lead/plans/markdown.h"

typedef struct {
    RunDraft *draft;
    Blueprint *blueprint;
    BlueprintMember engineer; /* the blueprint's own, as a model for those of the plan */
    Keywords keywords;
    const char *pinned; /* the model that the user chose for every member, or NULL */
    const Markdown *markdown;
    IntList lines; /* of each task */
    PlanOrigin origin;
    Arena *arena;
} PlanTeam;

/* The blueprint's first member with this role, or NULL. */
const BlueprintMember *plan_team_member_as(const Blueprint *blueprint, const char *role);
/* Leaves the blueprint as it is. This is for a plan that only goes into a briefing. */
void plan_team_open(PlanTeam *plan_team, RunDraft *draft, const Markdown *markdown, Arena *arena);
/*
 * As plan_team_open, but it also empties the blueprint of members and tasks. The blueprint must have an
 * engineer.
 */
bool plan_team_begin(PlanTeam *plan_team, RunDraft *draft, const Markdown *markdown, Arena *arena,
                     GError **error);
/* The briefing follows the one that the blueprint gave the member. */
void plan_team_brief(const PlanTeam *plan_team, BlueprintMember *member, const char *briefing);
/* Refuses a cycle with its line, and stores the origin. `goal` is used if the draft has none. */
bool plan_team_end(PlanTeam *plan_team, const char *goal, GError **error);

void plan_team_explain(PlanTeam *plan_team, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* A path as the repository's users know it. */
const char *plan_team_show_path(const PlanTeam *plan_team, const char *path);
/* A text of data/plans, as a template that renders as itself. NULL, with `line`, if it is over the limit. */
const char *plan_team_wording(const PlanTeam *plan_team, const char *name, const char *const *values,
                              int line, GError **error);
#define VALUES(...) ((const char *const[]){__VA_ARGS__, NULL})

/* The pointer is valid until the next task is added. */
BlueprintTask *plan_team_add_task(PlanTeam *plan_team, const char *key, const char *subject, int line);
/* Gives the task its own model, else the tier of its title's keywords unless the user chose a model. */
void plan_team_route(PlanTeam *plan_team, BlueprintTask *task, const char *title, const char *own_model);
/* A path that cannot be locked is left out, with a reason. */
void plan_team_lock(PlanTeam *plan_team, const char *path, int line, TextList *paths);
