/* What the server asks of the store between commands. Each call must be made within a batch. */
#pragma once

#include "broker/rules/core/command.h"

/* Revoked keys are known too, so that they can be told why. */
bool rules_know_key(Store *store, const char *key);
LeaseChangeList rules_leases(Store *store, Arena *arena);
/* Of hosts and leads that had joined, and that a lead has revoked in the last week. */
TextList rules_revoked_keys(Store *store, Arena *arena);
/* When timer_fire is next due; INT64_MAX for never. */
int64_t rules_next_deadline(Store *store);
/* Whether anyone would notice if a crash set the clock back: a timer runs that does more than tidy up. */
bool rules_have_deadlines(Store *store);
int64_t rules_live_teams(Store *store);
bool rules_know_team(Store *store, int64_t team);
/* Whether it is draining or stopping. */
bool rules_team_is_ending(Store *store, int64_t team);

/* The server keeps `Command.clock` here between starts. */
int64_t rules_load_clock(Store *store);
void rules_save_clock(Store *store, int64_t clock);
