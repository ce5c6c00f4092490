#pragma once

#include "lead/cli/invocation.h"

/* Archives the chosen team unless a member runs, and returns when its local host is gone. */
bool team_delete(Invocation *lead, TeamView *deleted, GError **error);
