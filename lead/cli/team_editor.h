/* A proposed team as a blueprint in a file, with the user's flags written into it, for them to edit. */
#pragma once

#include "lead/compose/run_draft.h"

typedef struct {
    const char *path; /* NULL until it is begun */
    const char *original;
    Bytes text;      /* as it was last saved */
    bool is_changed; /* now or earlier */
} EditedTeam;

/* From a compiled draft, which stays as it is. */
bool edited_team_begin(Lead *lead, const RunDraft *draft, EditedTeam *edited, GError **error);
/* Runs $VISUAL, else $EDITOR, else vi, and reads the file, even if the editor fails. */
bool edited_team_edit(Lead *lead, EditedTeam *edited, GError **error);
/* Makes it the draft's blueprint, which the flags then no longer override. It is yet to be compiled. */
bool edited_team_take(Lead *lead, const EditedTeam *edited, RunDraft *draft, GError **error);
/* Removes the file if it has none of the user's work, and else says where it is. */
void edited_team_end(EditedTeam *edited);
