/* The list of a broker's teams, kept up to date without blocking. */
#pragma once

#include "client/client.h"

/* Users only read these fields. */
typedef struct {
    TeamViewList teams; /* by id; the items are valid until the next call of `changed` */
    bool is_loaded;
} TeamDirectory;

/* `changed` is called after the list has been replaced, and `created` at once when a new team exists. */
TeamDirectory *team_directory_new(Client *client, void (*changed)(void *data), void (*created)(void *data),
                                  void *data);
void team_directory_free(TeamDirectory *directory);

void team_directory_refresh(TeamDirectory *directory);

/*
 * A new team always appears in the list. The states and counts of the teams follow changes only while this is
 * on, because it takes one connection for each of the newest 32 live teams.
 */
void team_directory_watch_teams(TeamDirectory *directory, bool on);
