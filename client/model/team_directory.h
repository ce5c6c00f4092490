/* The list of a broker's teams, kept up to date without blocking. */
#pragma once

#include "client/client.h"

/* Callers may read these fields, but not change them. */
typedef struct {
    TeamViewList teams; /* by id; the items are valid until the next call of `changed` */
    bool is_loaded;
} TeamDirectory;

/* `changed` follows each replacement of the list, and `created` a team's creation, reopening or purge. */
TeamDirectory *team_directory_new(Client *client, void (*changed)(void *data), void (*created)(void *data),
                                  void *data);
void team_directory_free(TeamDirectory *directory);

void team_directory_refresh(TeamDirectory *directory);

/*
 * Turns the watching of teams on or off. A new or resumed team always appears in the list, but states and
 * counts stay current only while watching is on, because watching takes one connection for each of the newest
 * 32 live teams.
 */
void team_directory_watch_teams(TeamDirectory *directory, bool on);
