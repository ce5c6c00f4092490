/* What both importers do to a venture's blueprint. */
#pragma once

#include "lead/launch/keywords.h"
#include "lead/plans/markdown.h"
#include "lead/run/venture.h"

typedef struct {
    Venture *venture;
    Blueprint *blueprint;
    BlueprintMember engineer; /* the blueprint's own, as a model for those of the plan */
    Keywords keywords;
    const char *pinned; /* the model that the user chose for every member, or NULL */
    const Markdown *markdown;
    IntList lines; /* of each task */
    PlanOrigin origin;
    Arena *arena;
} Staffing;

/* The blueprint's first member with this role, or NULL. */
const BlueprintMember *staffing_member_as(const Blueprint *blueprint, const char *role);
/* Leaves the blueprint as it is, for a plan that is only read out. */
void staffing_open(Staffing *staffing, Venture *venture, const Markdown *markdown, Arena *arena);
/* Also empties the blueprint of members and tasks. It must have an engineer. */
bool staffing_begin(Staffing *staffing, Venture *venture, const Markdown *markdown, Arena *arena,
                    GError **error);
/* The briefing follows the one that the blueprint gave the member. */
void staffing_brief(const Staffing *staffing, BlueprintMember *member, const char *briefing);
/* Refuses a cycle with its line, and stores the origin. The goal is for a venture that has none. */
bool staffing_end(Staffing *staffing, const char *goal, GError **error);

void staffing_explain(Staffing *staffing, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* A path as the repository's users know it. */
const char *staffing_show_path(const Staffing *staffing, const char *path);
/* A text of data/plans, as a template that renders as itself. NULL, with `line`, if it is over the limit. */
const char *staffing_wording(const Staffing *staffing, const char *name, const char *const *values, int line,
                             GError **error);
#define VALUES(...) ((const char *const[]){__VA_ARGS__, NULL})

/* The pointer holds until the next is added. */
BlueprintTask *staffing_add_task(Staffing *staffing, const char *key, const char *subject, int line);
/* Gives the task its own model, else the tier of its title's keywords unless the user chose a model. */
void staffing_route(Staffing *staffing, BlueprintTask *task, const char *title, const char *own_model);
/* A path that cannot be locked is left out, with a reason. */
void staffing_lock(Staffing *staffing, const char *path, int line, TextList *paths);
