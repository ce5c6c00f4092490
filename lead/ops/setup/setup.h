/* Adding `lead mcp` to an agent's own settings. */
#pragma once

#include "lead/core/lead.h"

typedef struct {
    const char *agent;
    bool install;  /* write the files; otherwise they are only described */
    bool delegate; /* the server offers only the tools that coordinate */
} SetupRequest;

bool lead_set_up_agent(Lead *lead, const SetupRequest *request, SetupFileList *files, GError **error);
