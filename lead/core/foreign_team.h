/*
 * A team is foreign if another lead created it, and that lead is limited to some hosts. That lead chose the
 * team's paths and commands, so this machine uses none of them.
 */
#pragma once

#include "base/error.h"
#include "schemas/protocol.h"

/* The broker leaves `owner` out of the owner's own view. */
static inline bool team_is_foreign(const TeamView *team)
{
    return team->team.owner != NULL;
}

/* `what` completes "so only that lead can". */
static inline bool team_check_not_foreign(const TeamView *team, const char *what, GError **error)
{
    return !team_is_foreign(team) ||
           fail(error, ERROR_FORBIDDEN,
                "team %s belongs to %s, a lead that is limited to some hosts, so only that lead can %s",
                team->team.spec.name, team->team.creator, what);
}
