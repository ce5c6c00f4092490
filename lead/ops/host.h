/* Keeping a team's local host running. */
#pragma once

#include "lead/core/lead.h"

/* Whether the team has members that need its local host, and that host is not running. */
bool lead_lacks_host(const Lead *lead, const TeamView *team);
/*
 * Starts the host with our environment if it is not running, and waits until it is online. If the host's
 * folder is gone, `team` gets a new host key.
 */
bool lead_ensure_host(Lead *lead, TeamView *team, GError **error);
/* As lead_ensure_host, but does nothing for a team that has no member. */
bool lead_revive_host(Lead *lead, TeamView *team, GError **error);
/* As lead_revive_host, for the chosen team. No request is sent while all of this home's local hosts run. */
bool lead_revive_chosen_host(Lead *lead, GError **error);
