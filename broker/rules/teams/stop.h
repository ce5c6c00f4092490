/* The end of a team: draining, stopping its members in order, and archiving it. */
#pragma once

#include "broker/rules/core/records.h"

/* Begins to stop the team. If it is already stopping, this can only make the stop faster. */
void stop_begin(Context *ctx, StopMode mode, bool force);
void stop_time_out(Context *ctx);
/* Takes the team's next step towards its end, if it can. Returns whether that left anything to settle. */
bool stop_advance(Context *ctx);
/* Whether the team can do nothing more until the lead answers an approval. */
bool team_is_blocked(Context *ctx);
