/* The end of a team: draining, stopping its members in order, and archiving it. */
#pragma once

#include "broker/rules/core/walk.h"

/* Begins to stop the team. If it is already stopping, this can only make the stop faster. */
void stop_begin(Context *ctx, StopMode mode, bool force);
void stop_time_out(Context *ctx);
/* Takes the team's next step towards its end, if it can. Returns whether that left anything to settle. */
bool stop_advance(Context *ctx);
/* Whether the team can do nothing more until the lead answers an approval. */
bool team_is_blocked(Context *ctx);

/* The first two visit a task, and the others a member. */
WalkAction stop_visit_to_defer, stop_visit_to_cancel, stop_visit_to_kill, stop_visit_to_ask;
