/*
 * Iterates over the members that may fit a lane. Once a command has skipped as many members as the team has,
 * it indexes them by role. Visiting all lanes therefore costs the number of lanes plus the number of members,
 * and not their product.
 */
#pragma once

#include "broker/rules/core/records.h"

typedef LIST_OF(Member *) MemberChoices;

typedef struct {
    const char *role;
    Roster roster;
    Scan scan;
    bool by_role; /* the walk goes over `found`, and not over the roster */
    MemberChoices found;
    int64_t steps;
} Candidates;

/*
 * The lane must have no assignee. Members come in the roster's order or, with ROSTER_UNSET, the whole team
 * comes by id.
 */
Candidates candidates_begin(Context *ctx, const Lane *lane, Roster roster);
/*
 * Returns the next member that has the lane's role, or NULL after the last. A lane with no role accepts every
 * member.
 */
Member *candidates_next(Context *ctx, Candidates *walk);
bool member_has_role(const Member *member, const char *role);
