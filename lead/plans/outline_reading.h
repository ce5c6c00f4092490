/*
 * What the parts of the outline reader share. outline_reading.c reads a file in one dialect, outline_choice.c
 * picks the best reading, outline.c turns it into entries, and outline_notes.c reports what they leave out.
 * outline_doubts.c reports what else the file may mean.
 */
#pragma once

#include "lead/plans/outline_tree.h"
#include "lead/plans/phrases.h"

/* A node whose title begins with a label of the dialect. */
typedef struct Match {
    const OutlineNode *node, *end;
    const char *label; /* as in "task2.1" for "Task 02.1"; may be "" */
    const char *words; /* the title after the label */
    bool may_group, is_group;
    const struct Match *parent;
    PlanEntry *entry;
    size_t place; /* in the list of matches */
} Match;

typedef LIST_OF(Match *) MatchList;

/* The file as one dialect reads it. */
typedef struct {
    const OutlineDialect *dialect;
    GRegex *step, *group, *under; /* each may be NULL */
    MatchList matches;
    Match **owners; /* of each node: the innermost match that has it, or NULL */
    size_t steps;
    bool has_plain_step;
    bool is_ruled_out;          /* by `unless`, or by labels that repeat where those of steps would not */
    bool misses_most_boxes;     /* so it is never chosen, but a note may name it */
    const OutlineNode *restart; /* the first step whose plain number an earlier step has */
} Reading;

typedef struct {
    PlanReader *reader;
    const Markdown *markdown;
    OutlineTree tree;
    GPtrArray *patterns; /* owns them all */
    GRegex *mark, *status, *needs, *also_needs, *parallel, *reference, *labelled, *step_sections;
    GRegex *action, *description, *remark, *unknown_box; /* the terms of these names */
    const char *terms;                                   /* defines the named groups that patterns include */
    GHashTable *labels; /* matches, by label and by number; the first counts */
    Arena *arena;
} Outline;

/* The pattern may include the dialects' terms. The outline owns the result, which is NULL for no pattern. */
GRegex *outline_compile(const Outline *outline, const char *pattern);

/* Returns "task2.1" for "Task 02.1". */
const char *step_label_normalise(const char *written, Arena *arena);
/* Whether the label begins with a word, as "task2" does and "2" does not. */
bool step_label_is_named(const char *label);
/* Returns the part of the label from its first digit. */
const char *step_label_number(const char *label);
/* How many of the words of one title are in the other, in per cent. */
size_t title_shared_percent(const char *title, const char *other);

/* Whether the node's title begins with a label of the reading's dialect. If so, `match` is filled in. */
bool match_read(const Outline *outline, const Reading *reading, const OutlineNode *node, Match *match);
/* The title's words without its marks, from which the step's key is made. */
const char *match_identity(const Outline *outline, const Match *match);
bool match_has_box(const Match *match, Box box);
bool match_has_only_ticks(const Match *match);
/* Whether the step has parts of this form, and each of them is marked done. */
bool match_parts_are_done(const Match *match, const char *form);

/* `is_excluded` says of each node that it is no step, and may be NULL. */
Reading outline_read_as(const Outline *outline, const OutlineDialect *dialect, const bool *is_excluded);
/* Returns the best reading, which has no steps if no dialect fits, and notes any doubt about it. */
Reading outline_choose_reading(const Outline *outline);
/* Notes another size of step, a status that is not known, and an order that is not used. */
void outline_add_doubts(const Outline *outline, const Reading *reading);
/* `is_summary` says of each node that it only names a step again. The matches must have their entries. */
void outline_add_notes(const Outline *outline, const Reading *reading, const bool *is_summary);
