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
void notifier_start(Lead *lead, const Charter *charter, const TeamView *known, const char *host_key,
                    Daemon *notifier);
/* After that request, whatever its answer. */
void notifier_release(Daemon *notifier);
/* Starts one for a live team that should have one on this machine, and has none. */
void notifier_ensure(Lead *lead, const TeamView *team);

/*
 * The notifier's own work. With `host_key` it waits for standard input to end, and then follows the team that
 * has that local host, after the event `since`. Both may be NULL. `timeout` limits each notify command.
 */
bool notifier_run(Lead *lead, const char *host_key, const char *since, int64_t timeout, GError **error);
