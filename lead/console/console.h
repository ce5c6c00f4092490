/* `lead console`: a team on a full screen. */
#pragma once

#include "lead/invocation.h"

bool console_run(Invocation *lead, GError **error);
