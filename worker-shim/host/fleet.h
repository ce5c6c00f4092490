/* The shims of one host. The broker hears of each before it starts, and after all its processes are gone. */
#pragma once

#include "client/client.h"

typedef struct Fleet Fleet;

/* It first ends what an earlier host left running. Each worker gets a folder within `folder`. `premises` must
 * last. */
Fleet *fleet_new(Client *client, const char *folder, const Premises *premises);
void fleet_free(Fleet *fleet);

void fleet_reconcile(Fleet *fleet, PlacementList placements);
/* Ends all shims, killing those that are left after `patience`. It runs the main loop meanwhile. */
void fleet_dismiss(Fleet *fleet, int64_t patience);
/* A step that moves commits, with the host's key. What it says goes to the log. False if it cannot start. */
bool fleet_start_step(Fleet *fleet, const char *name, CodeJob job, void (*exited)(void *data, int status),
                      void *data);
/* Waits until the worktrees of the shims that have exited are saved and removed, however long it takes. */
void fleet_await_salvage(Fleet *fleet, const bool *told_to_stop);
