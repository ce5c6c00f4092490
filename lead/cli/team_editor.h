/* Lets the user edit a proposed team, as a blueprint file that has their flags written into it. */
#pragma once

#include "lead/compose/run_draft.h"

typedef struct {
    const char *path; /* NULL before edited_team_begin */
    const char *original;
    Bytes text;      /* as it was last saved */
    bool is_changed; /* true once any edit has changed the file */
} EditedTeam;

/* Writes the file from a compiled draft, which is not changed. */
bool edited_team_begin(Lead *lead, const RunDraft *draft, EditedTeam *edited, GError **error);
/* Runs $VISUAL, else $EDITOR, else vi, and reads the file, even if the editor fails. */
bool edited_team_edit(Lead *lead, EditedTeam *edited, GError **error);
/* Makes the file the draft's blueprint, which the flags no longer override. The caller then compiles it. */
bool edited_team_apply(Lead *lead, const EditedTeam *edited, RunDraft *draft, GError **error);
/* Removes the file if the user changed nothing in it, and otherwise says where it is. */
void edited_team_end(EditedTeam *edited);
