/*
 * A master plan: lettered sections, whose rows belong to sub-plans. A `Piece` is one heading, line or row of
 * the file (see markdown.h).
 */
#pragma once

#include "lead/plans/markdown.h"

/* The letters of the sections that count, as in "## F. Files". Their titles do not matter. */
enum {
    SECTION_VISION = 'A',
    SECTION_INVENTORY = 'B',
    SECTION_FILES = 'F',
    SECTION_PHASES = 'N',
};

typedef struct {
    const char *text;
    int line;
} Mention;

typedef LIST_OF(Mention) MentionList;

typedef struct {
    const char *title;
    const char *model; /* its own, or NULL */
    bool done;
    PieceList pieces; /* the first names it */
} PlanPhase;

typedef struct SubPlan {
    const char *id;                                /* "sp3", however it was written */
    const char *title, *gate_score, *wave, *model; /* each may be NULL */
    PieceList inventory, files, schedule;          /* its part of the inventory, files and phases */
    MentionList paths, needs;                      /* `needs` are the ids of sub-plans */
    LIST_OF(PlanPhase) phases;
} SubPlan;

typedef struct {
    Markdown markdown;
    const char *title; /* may be NULL */
    PieceList vision;
    LIST_OF(SubPlan *) sub_plans;
    int stray_line; /* of the first phase that names no sub-plan; else 0 */
} MasterPlan;

/*
 * The plan lives in the arena, and points into the text. It has no sub-plans if the text is no master plan.
 * Errors begin with `FILE:LINE: `.
 */
bool master_parse(const char *file, Bytes text, MasterPlan *plan, Arena *arena, GError **error);
/* Returns "sp3" for `SP-03`, `sub-plan 3` or `3`, and NULL if the text does not begin with an id. */
const char *sub_plan_id(const char *text, Arena *arena);
