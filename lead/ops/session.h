/* Which session a command means. */
#pragma once

#include "lead/cli/invocation.h"

/* As invocation_team; but of several live teams in this directory, it takes the only session. */
bool session_choose(Invocation *lead, TeamView *team, GError **error);
