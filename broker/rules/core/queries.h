/*
 * The server reads the store through these functions between commands. Each call must be made within a batch.
 */
#pragma once

#include "broker/rules/core/command.h"

/* A revoked key is still known for a while, so that its holder can connect and be told why. */
bool rules_know_key(Store *store, const char *key);
/* Whether these are the keys of the homes' own leads already. */
bool rules_admit_only(Store *store, const LeadAdmit *leads);
/* Whether the store holds no team, host, invitation or other work, and no key but its own lead's. */
bool rules_store_is_unused(Store *store);
LeaseChangeList rules_leases(Store *store, Arena *arena);
/* The keys of the joined hosts and leads that a lead has revoked in the last week. */
TextList rules_revoked_keys(Store *store, Arena *arena);
/* When the next timer is due, or INT64_MAX if there is none. */
int64_t rules_next_deadline(Store *store);
/*
 * Whether a timer is running that does more than clean up, so that it would matter if a crash set the clock
 * back.
 */
bool rules_have_deadlines(Store *store);
/* Returns the number of teams that are not archived. */
int64_t rules_live_teams(Store *store);
bool rules_know_team(Store *store, int64_t team);
/* The id of the latest team, even if that has been purged. */
int64_t rules_last_team(Store *store);
/* Whether the team is draining or stopping. */
bool rules_team_is_ending(Store *store, int64_t team);
bool rules_team_is_running(Store *store, int64_t team);

/* These two return the lowest such number above `after`, or 0 if there is none. */
int64_t rules_next_unfinished_team(Store *store, int64_t after);
int64_t rules_next_loose_upload(Store *store, int64_t after);
bool rules_know_upload(Store *store, int64_t upload);
/* Whether the key is that of a lead that is neither revoked nor read-only. */
bool rules_key_is_writing_lead(Store *store, const char *key);

/* The server keeps `Command.clock` here between starts. */
int64_t rules_load_clock(Store *store);
void rules_save_clock(Store *store, int64_t clock);
