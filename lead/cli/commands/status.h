#pragma once

#include "lead/cli/invocation.h"

/* What `lead status --json` prints: the chosen team's dashboard, or with `all` an array of every team's. */
json_t *status_describe(Invocation *lead, bool all, GError **error);
