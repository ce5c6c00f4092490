/* The team's scratchpad as a folder of read-only files, kept up to date. */
#pragma once

#include "client/client.h"

typedef struct Mirror Mirror;

/* It makes WORKER_SCRATCHPAD in the worker's folder anew. */
Mirror *mirror_new(Client *client, const char *worker_folder, void (*advanced)(void *data, int64_t revision),
                   void *data, GError **error);
void mirror_free(Mirror *mirror);
