/* The user's own commits on a team's branch. */
#pragma once

#include "lead/ops/code/branches.h"

/* Has the team go on from what the user has done on `squad/TEAM`, and from where its repository now is. */
bool own_commits_take_in(Lead *lead, TeamView *team, GError **error);
