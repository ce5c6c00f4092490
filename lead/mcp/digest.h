/* How a team's work stands, in a few sentences for its lead. */
#pragma once

#include "lead/cli/invocation.h"

typedef struct {
    const char *text;
    bool work_has_ended; /* no task runs or is ready to */
    bool all_have_stopped;
} Digest;

bool digest_compose(Invocation *lead, const Team *team, Digest *digest, GError **error);
