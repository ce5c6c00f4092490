/* What the readers of outlines and trackers find in a file, before steps.c puts it in order. */
#pragma once

#include "lead/plans/markdown.h"
#include "lead/plans/steps.h"
#include "schemas/types.h"

typedef struct PlanEntry PlanEntry;
typedef LIST_OF(PlanEntry *) PlanEntryList;

/* A step, or a group of steps. */
struct PlanEntry {
    const char *title, *body;
    const char *identity; /* the words that its key is made from */
    int line;
    PlanState state;    /* unset counts as open */
    const char *status; /* the file's own word for the state */
    PlanEntry *parent;
    bool is_group;
    PlanEntryList needs;
    bool is_free;          /* it waits only for `needs`, and not for the steps before it */
    const Piece *parallel; /* neighbours with the same value here do not wait for each other */
};

typedef struct {
    const char *file;
    Plan *plan;
    PlanDialects dialects;
    GPtrArray *states; /* the compiled patterns of `dialects.states` */
    PlanEntryList entries;
    Arena *arena;
} PlanReader;

enum {
    MAX_STEP_TITLE_BYTES = 200,
};

/* Each sets the plan's dialect, title and context, and adds the entries. */
void outline_read(PlanReader *reader, const Markdown *markdown);
/* `tag` may be NULL. */
bool tracker_read(PlanReader *reader, Bytes text, const char *tag, GError **error);
/* Whether the text begins as JSON does. */
bool tracker_is_json(Bytes text);

/* Returns the state that a status means, or PLAN_STATE_UNSET. */
PlanState plan_reader_state(const PlanReader *reader, const char *status);
PlanEntry *plan_reader_add(PlanReader *reader, const char *title, int line);
/* Adds a note about a line, or about the file if `line` is 0. */
void plan_reader_note(PlanReader *reader, int line, const char *format, ...) G_GNUC_PRINTF(3, 4);
/* Turns the entries into the plan's steps. */
bool entries_order(PlanReader *reader, GError **error);
/* Cuts a text that each step of a group repeats. */
const char *plan_shared_text(const char *text, Arena *arena);
