/* What a joined host offers: what is installed on its machine, within its limits. */
#pragma once

#include "schemas/types.h"

bool premises_survey(const HostLimits *limits, const char *home, Premises *premises, Arena *arena,
                     GError **error);
