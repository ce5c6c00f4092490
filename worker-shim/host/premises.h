/* What a joined host offers: what is installed on its machine, within the limits on its command line. */
#pragma once

#include "base/options.h"
#include "schemas/types.h"

/* With `arguments` NULL there are no limits. */
bool premises_survey(const Arguments *arguments, const char *home, Premises *premises, Arena *arena,
                     GError **error);
