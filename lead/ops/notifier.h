/*
 * `lead notifier`: the companion that follows a team's events for its `notify` setting, until the team is
 * archived. A locked file in the home keeps it the only one, and says how far it has read.
 */
#pragma once

#include "lead/core/helper_process.h"

/*
 * Before the request that opens a team with this local host, so that a `lead` which is killed after it has
 * left a notifier. `known` is NULL for a new team. Without the setting, `notifier->pid` is 0.
 */
void notifier_start(Invocation *lead, const Charter *charter, const TeamView *known, const char *host_key,
                    Daemon *notifier);
/* After that request, whatever its answer. */
void notifier_release(Daemon *notifier);
/* Starts one for a live team that should have one on this machine, and has none. */
void notifier_ensure(Invocation *lead, const TeamView *team);

extern const OptionGroup NOTIFIER_OPTIONS;
bool notifier_run(Invocation *lead, GError **error);
