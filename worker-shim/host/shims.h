/* The shims of one host. The broker is told of each shim before it starts, and after all its processes are
 * gone. */
#pragma once

#include "client/client.h"

typedef struct ShimTable ShimTable;

/*
 * First ends what an earlier host left running. Each worker gets a folder within `folder`. `policy` must
 * outlive the table.
 */
ShimTable *shims_new(Client *client, const char *folder, const HostPolicy *policy);
/* Also removes the containers and panes that shims have left. */
void shims_free(ShimTable *table);

void shims_reconcile(ShimTable *table, PlacementList placements);
/* Ends all shims, killing those that are left after `timeout`. It runs the main loop meanwhile. */
void shims_stop_all(ShimTable *table, int64_t timeout);
/* Starts a step of code/steps.h with the host's key. Its output goes to the log. Returns false if it cannot
 * start. */
bool shims_start_step(ShimTable *table, const char *name, CodeJob job, void (*exited)(void *data, int status),
                      void *data);
/* Waits until the worktrees of the shims that have exited are saved and removed, however long it takes. */
void shims_await_teardown(ShimTable *table, const bool *stop_requested);
