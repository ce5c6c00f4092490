/*
 * Walks over the members that may fit a lane. A command that has passed over as many members as the team has
 * sorts them by role, once; so looking at all lanes costs their number plus the members', not the product.
 */
#pragma once

#include "broker/rules/core/records.h"

typedef LIST_OF(Member *) MemberChoices;

typedef struct {
    const char *role;
    Roster roster;
    Scan scan;
    bool by_role; /* it walks `found` */
    MemberChoices found;
    int64_t steps;
} Candidates;

/* For a lane with no assignee. In the roster's order; with ROSTER_UNSET, all of the team by id. */
Candidates candidates_begin(Context *ctx, const Lane *lane, Roster roster);
/* The next that has the lane's role, if it asks for one; NULL after the last. */
Member *candidates_next(Context *ctx, Candidates *walk);
bool member_has_role(const Member *member, const char *role);
