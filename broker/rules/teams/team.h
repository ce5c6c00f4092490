/* Creating and listing teams, and the indexes by which they are found. */
#pragma once

#include "broker/rules/core/records.h"

/* Counts it among the live teams and starts its time-out, or undoes both. */
void team_set_live(Context *ctx, bool live);
/* Its directory has another path now. */
void team_move(Context *ctx, const char *directory);
