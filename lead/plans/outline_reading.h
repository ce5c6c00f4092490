/*
 * What the parts of the outline reader share. outline_reading.c finds the labels of one dialect,
 * outline_series.c keeps those that are steps, and outline_choice.c picks the best reading. outline.c turns
 * that into entries, and outline_order.c reads an order that the file lists apart. outline_notes.c reports
 * what the entries leave out, and outline_doubts.c what else the file may mean.
 */
#pragma once

#include "lead/plans/outline_tree.h"
#include "lead/plans/phrases.h"

enum {
    /* How many titles must look like work, in a series that no heading announces or in another reading. */
    LEAST_WORK_PERCENT = 50,
    SHORTEST_SERIES = 3,
};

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
    bool is_ruled_out;             /* by `unless`, or by labels that repeat where those of steps would not */
    bool misses_most_boxes;        /* so it is never chosen, but a note may name it */
    const OutlineNode *restart;    /* the first step whose plain number an earlier step has */
    const OutlineNode *other_list; /* the start of another numbered series that the dialect takes */
} Reading;

typedef struct {
    PlanReader *reader;
    const Markdown *markdown;
    OutlineTree tree;
    size_t lines;        /* of the file, without asides */
    GPtrArray *patterns; /* owns them all */
    GRegex *mark, *status, *needs, *also_needs, *parallel, *reference, *labelled, *step_sections;
    GRegex *action, *description, *chapter, *surely_steps, *verification, *remark,
        *unknown_box;   /* the terms of these names */
    const char *terms;  /* defines the named groups that patterns include */
    GHashTable *labels; /* matches, by label and by number; the first counts */
    Arena *arena;
} Outline;

/* The pattern may include the dialects' terms. The outline owns the result, which is NULL for no pattern. */
GRegex *outline_compile(const Outline *outline, const char *pattern);

/* Cuts a title for a note. */
const char *outline_short_text(const Outline *outline, const char *text);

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
/* The match must have its entry. */
bool match_is_open_step(const Match *match);
bool match_has_only_ticks(const Match *match);
/* Whether the step has parts of this form, and each of them is marked done. */
bool match_parts_are_done(const Match *match, const char *form);
/* Whether the nearest heading is one such as "Architecture" or "Current state". */
bool match_is_description(const Outline *outline, const Match *match);
/* Whether the match is directly under a heading such as "Implementation steps". */
bool match_is_surely_step(const Outline *outline, const Match *match);
/* How many of the matches look like work: they begin with a verb, or are marked as open. */
size_t matches_work_percent(const Outline *outline, Match *const *matches, size_t count);

/* `is_excluded` says of each node that it is no step. */
Reading outline_read_as(const Outline *outline, const OutlineDialect *dialect, const bool *is_excluded);
/* Reads the file without the series of labels that are no steps. */
Reading outline_read_series(const Outline *outline, const OutlineDialect *dialect);
/* Returns the best reading, which has no steps if no dialect fits, and notes any doubt about it. */
Reading outline_choose_reading(const Outline *outline);
/* Gives the entries the order that another part of the file lists, or notes that such a part is not used. */
void outline_use_order(const Outline *outline, const Reading *reading);
/* Notes another size of step, and a status that is not known. */
void outline_add_doubts(const Outline *outline, const Reading *reading);
/* `is_summary` says of each node that it only names a step again. The matches must have their entries. */
void outline_add_notes(const Outline *outline, const Reading *reading, const bool *is_summary);
