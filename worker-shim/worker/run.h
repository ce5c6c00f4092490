/* `worker-shim run`: one worker, from its job on standard input until all its processes are gone. */
#pragma once

#include <glib.h>

/* Its last words, if it has any, are its standard output. It returns 0 only if it left nothing running. */
int worker_run(GError **error);
