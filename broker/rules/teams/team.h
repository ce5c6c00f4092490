/* Creating and listing teams, and the indexes by which they are found. */
#pragma once

#include "broker/rules/core/records.h"

#define TEAM_LIST_TOPIC ((Topic){TOPIC_TEAM, NO_TEAM, 0})

/* Wakes the displays when a team is created, reopened or purged, since they watch only the live teams. */
void team_list_changed(Context *ctx);
/* Adds the team to the live teams and starts its time-out, or undoes both. */
void team_set_live(Context *ctx, bool live);
/* Records that the team's directory has a new path. */
void team_move(Context *ctx, const char *directory);
