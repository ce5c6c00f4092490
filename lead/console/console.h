/* `lead console`: a team on a full screen. */
#pragma once

#include "lead/core/lead.h"

bool console_run(Lead *lead, GError **error);
