#pragma once

#include "lead/core/lead.h"

/* Copies the team's scratchpad into a new or empty folder. `saved` lists the files, without their content. */
bool lead_export_scratchpad(Lead *lead, const char *folder, StateFileList *saved, GError **error);
