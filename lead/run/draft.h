/* A proposed team as a blueprint in a file, with the user's flags written into it, for them to edit. */
#pragma once

#include "lead/run/venture.h"

typedef struct {
    const char *path; /* NULL until it is begun */
    const char *original;
    Bytes text;      /* as it was last saved */
    bool is_changed; /* now or earlier */
} Draft;

/* From a compiled venture, which stays as it is. */
bool draft_begin(Invocation *lead, const Venture *venture, Draft *draft, GError **error);
/* Runs $VISUAL, else $EDITOR, else vi, and reads the file, even if the editor fails. */
bool draft_edit(Invocation *lead, Draft *draft, GError **error);
/* Makes it the venture's blueprint, which the flags then no longer override. It is yet to be compiled. */
bool draft_take(Invocation *lead, const Draft *draft, Venture *venture, GError **error);
/* Removes the file if it has none of the user's work, and else says where it is. */
void draft_end(Draft *draft);
