/*
 * A shim enforces its joined host's policy here. The broker places members by the same terms, but a host does
 * not rely on the broker. If `policy` is NULL, as on a team's local host, everything is allowed.
 */
#pragma once

#include "schemas/types.h"

/* Call this once. It removes what the host forbids from the charter, and finds or creates the workspace. */
bool host_policy_admit_member(const HostPolicy *policy, const Assignment *assignment, Charter *charter,
                              const char **workspace, Arena *arena, GError **error);
/*
 * Call this for each assignment. It returns why the member may not run here, or NULL. It replaces the task's
 * command with the installed probe or check, or, if the host forbids it, with a command that prints why.
 */
const char *host_policy_restrict(const HostPolicy *policy, Assignment *assignment, Arena *arena);
