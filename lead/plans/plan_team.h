/* Building a draft's members and tasks from a plan. All importers use this. */
#pragma once

#include "lead/compose/choose/keywords.h"
#include "lead/compose/run_draft.h"
#include "lead/plans/markdown.h"

typedef struct {
    RunDraft *draft;
    Blueprint *blueprint;
    BlueprintMember engineer; /* the template for the plan's members */
    Keywords keywords;
    const char *pinned; /* the model that the user chose for every member, or NULL */
    const char *file;
    IntList lines; /* of each task */
    PlanOrigin origin;
    Arena *arena;
} PlanTeam;

/* The blueprint's first member with this role, or NULL. */
const BlueprintMember *plan_team_find_role(const Blueprint *blueprint, const char *role);
/* Leaves the blueprint as it is. This is for a plan that only goes into a briefing. */
void plan_team_open(PlanTeam *plan_team, RunDraft *draft, const char *file, Arena *arena);
/*
 * As plan_team_open, but it also empties the blueprint of members and tasks. The blueprint must have an
 * engineer.
 */
bool plan_team_begin(PlanTeam *plan_team, RunDraft *draft, const char *file, Arena *arena, GError **error);
/* The briefing follows the one that the blueprint gave the member. */
void plan_team_brief(const PlanTeam *plan_team, BlueprintMember *member, const char *briefing);
/* Refuses a cycle with its line, and stores the origin. `goal` is used if the draft has none. */
bool plan_team_end(PlanTeam *plan_team, const char *goal, GError **error);

void plan_team_explain(PlanTeam *plan_team, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* Returns the path relative to the repository's root, or absolute if it is outside the repository. */
const char *plan_team_show_path(const PlanTeam *plan_team, const char *path);
/*
 * Renders a text of data/plans, and escapes it for use as a template. If the result is over the size limit,
 * it returns NULL with an error that cites `line`.
 */
const char *plan_team_render_text(const PlanTeam *plan_team, const char *name, const char *const *values,
                                  int line, GError **error);
#define VALUES(...) ((const char *const[]){__VA_ARGS__, NULL})

/* The pointer is valid until the next task is added. */
BlueprintTask *plan_team_add_task(PlanTeam *plan_team, const char *key, const char *subject, int line);
/*
 * Gives the task the model that the plan names. Failing that, and unless the user chose a model, the title's
 * keywords decide the tier.
 */
void plan_team_choose_model(PlanTeam *plan_team, BlueprintTask *task, const char *title,
                            const char *plan_model);
/* A path that cannot be locked is left out, with a reason. */
void plan_team_lock(PlanTeam *plan_team, const char *path, int line, TextList *paths);
