/*
 * Each repository's backlog. An item becomes `running` in the request that creates its team, and `landing` or
 * `failed` in the request that archives that team, so no item is started twice or forgotten.
 */
#pragma once

#include "broker/rules/core/records.h"

/* Links a new team to the item or the merge queue that its spec names, or refuses the team. */
bool backlog_admit_team(Context *ctx, GError **error);
/* Brings the current team's item up to date, if the team has one. */
void backlog_follow_team(Context *ctx);
