/* `lead console`: a team on a full screen. */
#pragma once

#include "lead/cli/invocation.h"

bool console_run(Invocation *lead, GError **error);
