/* Making teams and members, and starting the local host that they need. */
#pragma once

#include "lead/cli/invocation.h"

/*
 * Runs the TaskCreated hooks, creates the team and pins it. It fills in the request's host. A team with
 * members needs nothing more of `lead` once its request is sent; for a `followed` one, Ctrl-C is from then on
 * kept for follow_team.
 */
bool found_team(Invocation *lead, TeamCreate *request, bool followed, TeamView *team, GError **error);
/* The same for the archived team that is pinned and in `team`: reopens it. */
bool found_team_again(Invocation *lead, TeamResume request, bool followed, TeamView *team, GError **error);
bool found_team_for_merge(Invocation *lead, TeamMerge *request, TeamView *team, GError **error);

/* A team that is made by hand starts from the commit of the moment when it first needs one. */
bool found_codebase(Invocation *lead, const TeamView *team, GError **error);
/* Adds the member, and returns while it starts. `invitation` is the public key of a manual member's. */
bool found_member_begin(Invocation *lead, const MemberSpec *spec, const char *invitation, Member *member,
                        GError **error);
/* The same, but returns when the member is ready, or cold with a reason. If it cannot start, the error says
 * why. After `patience`, or with 0 after a little longer than one attempt to start may take, the error is
 * ERROR_TIMEOUT and the member goes on starting. */
bool found_member(Invocation *lead, const MemberSpec *spec, const char *invitation, int64_t patience,
                  Member *member, GError **error);
