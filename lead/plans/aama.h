/* The tasks file of an AA-MA task: milestones, their steps, and the fields of both. */
#pragma once

#include "lead/plans/markdown.h"

/* Matches the number of a step or milestone, such as 2, 2a.1 or 1.1.bis, as a group. */
#define STEP_NUMBER "([0-9]{1,9}[a-z]?+(?:\\.(?:[0-9]{1,9}[a-z]?+|bis|ter|[a-z]\\b)){0,8}+)(?![\\p{L}\\p{N}])"

typedef enum {
    STEP_PENDING, /* also with no status */
    STEP_ACTIVE,
    STEP_IN_PROGRESS,
    STEP_COMPLETE,
    STEP_BLOCKED,
    STEP_SKIPPED,
    STEP_DEFERRED,
    STEP_UNKNOWN,
} StepStatus;

typedef enum {
    STEP_STATUS,
    STEP_DEPENDENCIES,
    STEP_COMPLEXITY,
    STEP_GATE,
    STEP_CRITERIA,
    STEP_RESULT_LOG,
    STEP_MODEL,
    STEP_FILES,
    STEP_FIELD_COUNT,
} StepFieldKind;

typedef struct {
    PieceList pieces;  /* its line, and those that continue it; empty if the field is absent */
    const char *value; /* what its first line says; else "" */
    size_t offset;     /* of `value` in the file */
} StepField;

/* A milestone, or a step of one. */
typedef struct Step {
    const char *number, *title; /* "2", or "2.1"; a step with no number has its place in the milestone */
    StepStatus status;
    size_t status_offset, status_size; /* of that word in the file */
    PieceList pieces;                  /* its heading first; without a milestone's steps */
    PieceList criteria;                /* the pieces under "Acceptance Criteria" */
    StepField fields[STEP_FIELD_COUNT];
    const struct Step *milestone; /* NULL for a milestone */
    LIST_OF(struct Step *) steps;
} Step;

typedef struct {
    Markdown markdown;
    LIST_OF(Step *) milestones;
} TasksFile;

/*
 * The result lives in the arena, and points into the text. Fields are not validated here, so that a mistake
 * in one step does not stop the write-back of another. Errors begin with `FILE:LINE: `.
 */
bool aama_parse(const char *file, Bytes text, TasksFile *tasks, Arena *arena, GError **error);
/* Returns the one active milestone, or NULL with an error. */
const Step *aama_active(const TasksFile *tasks, GError **error);
/* Returns the first milestone (with `is_milestone`) or step that has this number, or NULL. */
const Step *aama_find(const TasksFile *tasks, const char *number, bool is_milestone);

const char *step_status_name(StepStatus status);
bool step_is_done(const Step *step);
int step_line(const Step *step);
/* Returns the number without leading zeros, and in lower case. */
const char *step_number(const char *written, Arena *arena);
/* Returns the field's whole text, with a line for each piece. */
const char *step_field_text(const StepField *field, Arena *arena);
/* A digest that changes with the step's words, but not with line ends, blank lines or comments. */
const char *step_digest(const TasksFile *tasks, const Step *step);
