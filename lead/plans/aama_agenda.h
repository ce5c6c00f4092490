/* The work that remains in an AA-MA task's active milestone. */
#pragma once

#include "lead/plans/aama.h"

typedef struct {
    const Step *step;
    LIST_OF(const Step *) after; /* steps that are not done */
    int complexity;              /* in percent; 0 if none is given */
    bool gated;
    const char *left_out; /* why it cannot be done now, or NULL */
} AgendaItem;

typedef struct {
    const Step *milestone;
    bool gated;
    LIST_OF(AgendaItem) items; /* its steps that are not done */
} Agenda;

/* Validates the fields of the active milestone and its steps. Errors begin with `FILE:LINE: `. */
bool agenda_make(const TasksFile *tasks, Agenda *agenda, Arena *arena, GError **error);
