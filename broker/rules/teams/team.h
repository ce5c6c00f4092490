/* Creating and listing teams, and the indexes by which they are found. */
#pragma once

#include "broker/rules/core/records.h"

/* Adds the team to the live teams and starts its time-out, or undoes both. */
void team_set_live(Context *ctx, bool live);
/* Records that the team's directory has a new path. */
void team_move(Context *ctx, const char *directory);
