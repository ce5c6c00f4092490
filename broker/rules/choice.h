/* Finding the team that a lead means, by id, name or directory. */
#pragma once

#include "broker/rules/context.h"

/* Enters it. The error lists the candidates. */
bool team_choose(Context *ctx, const TeamChoice *choice, TeamScope scope, GError **error);
Key team_name_key(Context *ctx, const char *name);
