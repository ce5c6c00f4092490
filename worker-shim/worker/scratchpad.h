/* The team's scratchpad as a folder of read-only files, kept up to date. */
#pragma once

#include "client/client.h"
#include "worker-shim/worker/prompt.h"
#include "worker-shim/worker/shim.h"

typedef struct Scratchpad Scratchpad;

/*
 * Empties or creates WORKER_SCRATCHPAD in the worker's folder. `on_synced` is called with the new revision
 * each time the folder is updated.
 */
Scratchpad *scratchpad_new(Client *client, const char *worker_folder,
                           void (*on_synced)(void *data, int64_t revision), void *data, GError **error);
void scratchpad_free(Scratchpad *scratchpad);

ScratchpadExcerpt scratchpad_excerpt(const Shim *shim, Arena *arena);
