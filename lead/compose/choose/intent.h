/* What the words of a goal or task ask for. docs/launch.md has the rules, and keywords.yaml the words. */
#pragma once

#include "lead/compose/choose/keywords.h"

typedef struct {
    GoalType type;        /* GOAL_UNSET if no keyword matches */
    const char *evidence; /* as in "'Fixing' (implementation)"; NULL without a type */
    GoalType weak_type;   /* what a weak first word suggests; unset if the text asks for a change */
    const char *change;   /* the quoted verbs that ask for a change; NULL if there are none */
} Intent;

Intent intent_read(const Keywords *keywords, const char *text, Arena *arena);

static inline bool goal_type_only_reads(GoalType type)
{
    return type == GOAL_RESEARCH || type == GOAL_REVIEW;
}
