/* How a team's work stands, in a few sentences for its lead. */
#pragma once

#include "lead/core/lead.h"

typedef struct {
    const char *text;
    bool work_has_ended; /* no task runs or is ready to */
    bool all_have_stopped;
} Digest;

bool digest_compose(Lead *lead, const Team *team, Digest *digest, GError **error);
