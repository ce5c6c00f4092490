/* Finding out whether a person can open a terminal in a member's sandbox from here. */
#pragma once

#include "lead/core/lead.h"

/*
 * Fails unless the member is running on this machine. For a member on another host, the error says what to
 * run there: `worker-shim COMMAND`. It pins the team.
 */
bool lead_find_local_member(Lead *lead, const char *name, const char *command, TeamView *team, Member *member,
                            GError **error);
