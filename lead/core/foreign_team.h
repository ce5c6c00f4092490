/*
 * A team is foreign if another lead created it, and that lead is limited to some hosts. That lead chose the
 * team's paths and commands, so this machine uses none of them.
 */
#pragma once

#include "base/error.h"
#include "schemas/protocol.h"

/* The broker sets `owner` only in the views that it gives to other leads. */
static inline bool team_is_foreign(const TeamView *team)
{
    return team->team.owner != NULL;
}

/* `what` is the refused action, such as "read its commits". It ends the error message. */
static inline bool team_check_not_foreign(const TeamView *team, const char *what, GError **error)
{
    return !team_is_foreign(team) ||
           fail(error, ERROR_FORBIDDEN,
                "team %s belongs to %s, a lead that is limited to some hosts, so only that lead can %s",
                team->team.spec.name, team->team.creator, what);
}
