/*
 * A joined host's limits, as its shims enforce them. The broker places by the same terms, but a host does
 * not rely on that. With `policy` NULL, as on a team's local host, everything is allowed.
 */
#pragma once

#include "schemas/types.h"

/* Once: drops from the charter what does not hold here, and finds or makes the member's workspace. */
bool host_policy_admit_member(const HostPolicy *policy, const Assignment *assignment, Charter *charter,
                              const char **workspace, Arena *arena, GError **error);
/*
 * For each assignment: returns why its member may not run here, or NULL. Its task's command becomes the
 * probe or check that is installed, or one that fails with the reason, where the host allows no other.
 */
const char *host_policy_restrict(const HostPolicy *policy, Assignment *assignment, Arena *arena);
