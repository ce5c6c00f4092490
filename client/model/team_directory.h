/* The list of a broker's teams, kept up to date without blocking. */
#pragma once

#include "client/client.h"

typedef struct TeamDirectory TeamDirectory;

/* `changed` is called after the list has been replaced, and `created` at once when a new team exists. */
TeamDirectory *team_directory_new(Client *client, void (*changed)(void *data), void (*created)(void *data),
                                  void *data);
void team_directory_free(TeamDirectory *directory);

/* By id. The items are valid until the next call of `changed`. */
TeamViewList team_directory_teams(const TeamDirectory *directory);
bool team_directory_is_loaded(const TeamDirectory *directory);
void team_directory_refresh(TeamDirectory *directory);

/*
 * A new team always appears in the list. The states and counts of the teams follow changes only while this is
 * on, because it takes one connection for each of the newest 32 live teams.
 */
void team_directory_watch_teams(TeamDirectory *directory, bool on);
