/* Commands that share one commit. Nothing is sent, and no effect is acted on, before that commit. */
#pragma once

#include "broker/server/server.h"

typedef struct Batch Batch;

Batch *batch_new(Server *server);
void batch_free(Batch *batch);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Batch, batch_free)

/* Takes frames from the router until none waits or the batch is full. */
void batch_gather(Batch *batch);
/* Adds a command from the broker itself. */
void batch_add_broker_command(Batch *batch, Op op, const void *request);
/* Returns whether all of the broker's own commands succeeded. */
bool batch_run(Batch *batch, GError **error);

/* Applies a command that has memos in a batch of its own. Returns false if it needs another try. */
bool batch_try_long_request(Server *server, Peer *peer, const Command *command);
/* Refuses the requests that wait for a team's unfinished work, because its next slice cannot be stored. */
void batch_refuse_waiters(Server *server, int64_t team, const GError *cause);
