/*
 * `lead notifier`: the helper process that runs a team's `notify` command for its events, until the team is
 * archived. A locked file in the home makes sure that there is only one, and records how far it has read.
 */
#pragma once

#include "lead/core/helper_process.h"

/*
 * Call this before the request that opens the team, so that a notifier exists even if `lead` is killed right
 * after that request. `known` is NULL for a new team. Without the `notify` setting, `notifier->pid` is 0.
 */
void notifier_start(Lead *lead, const Charter *charter, const TeamView *known, const char *host_key,
                    Daemon *notifier);
/* Call this after the request that opens the team, whether or not it succeeded. */
void notifier_release(Daemon *notifier);
/* Starts a notifier for a live team that should have one on this machine, and has none. */
void notifier_ensure(Lead *lead, const TeamView *team);

/*
 * Runs the notifier. With `host_key`, it waits for standard input to end, and then follows the team that has
 * that local host, after the event `since`. Both may be NULL. `timeout` limits each notify command.
 */
bool notifier_run(Lead *lead, const char *host_key, const char *since, int64_t timeout, GError **error);
