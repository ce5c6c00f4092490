/* `worker-shim run`: runs one worker, whose job is on standard input, until all its processes are gone. */
#pragma once

#include <glib.h>

/* Prints why it failed, if it did, on standard output. Returns 0 only if it left nothing running. */
int worker_run(GError **error);
