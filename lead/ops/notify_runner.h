/*
 * Runs the `notify` command for each notice. Commands run in parallel, so one that hangs holds up no other.
 */
#pragma once

#include "schemas/types.h"

typedef struct NotifyRunner NotifyRunner;

/* The charter must outlive the runner. A command is killed when it has run for `timeout`. */
NotifyRunner *notify_runner_new(const Charter *charter, int64_t timeout);
/* Runs the main loop until every command has ended or run out of time. */
void notify_runner_free(NotifyRunner *runner);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(NotifyRunner, notify_runner_free)

/* Queues the command for this notice. A failure of the command is only logged. */
void notify_runner_announce(NotifyRunner *runner, const Notice *notice);
