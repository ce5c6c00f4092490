/*
 * Any plan file as a list of steps: a Markdown outline, Task Master's JSON or beads' JSON Lines. The dialects
 * are in data/plans/dialects.yaml.
 */
#pragma once

#include "base/error.h"
#include "schemas/descriptors.h"

typedef struct {
    /*
     * Unique in the plan, and made of `a-z`, digits, `.` and `-`. In Markdown it comes from the title's
     * words, so it survives ticking, renumbering, moving and a new body. In JSON it comes from the id.
     */
    const char *key;
    const char *title; /* one line */
    const char *body;  /* all that the file says of the step, as Markdown */
    int line;
    bool done;
    const char *left_out; /* why a step that is not done cannot be started, as in "it is deferred"; or NULL */
    TextList after;       /* the keys of the steps that it waits for, none of which is done */
} PlanStep;

typedef struct {
    const char *file;
    Bytes text;
    bool has_sub_plans;  /* it is a master plan */
    const char *dialect; /* as in "a spec-kit task list" */
    const char *title;   /* may be NULL */
    const char *context; /* what the file says outside its steps; the whole text if it has no steps */
    /* In the file's order, except that no step comes before one that it waits for. */
    LIST_OF(PlanStep) steps;
    TextList notes; /* whole sentences for the user: how the file was read, and what was left out */
} Plan;

static inline bool plan_step_is_open(const PlanStep *step)
{
    return !step->done && !step->left_out;
}

/*
 * A document with no steps is no error. A contradiction, such as a cycle, is refused with `FILE:LINE: `. The
 * plan lives in the arena. A path such as `tasks.json#TAG` names one of Task Master's tags.
 */
bool plan_read(const char *path, Plan *plan, Arena *arena, GError **error);
/* Like plan_read, for a text in memory that ends with a NUL. */
bool plan_parse(const char *file, Bytes text, Plan *plan, Arena *arena, GError **error);
