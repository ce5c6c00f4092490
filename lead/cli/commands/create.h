/* `team create` and `spawn`, for the commands and for the lead's tools. `flags` may be NULL. */
#pragma once

#include "lead/cli/invocation.h"

/* Settings fill in what the request leaves unset. It pins the team. */
bool team_create(Invocation *lead, const Arguments *flags, TeamCreate *request, TeamView *team,
                 GError **error);
/* For found_member. `own` goes before the flags, the settings and the role. */
bool member_describe(Invocation *lead, const Arguments *flags, const char *name, MemberSettings own,
                     MemberSpec *spec, GError **error);
