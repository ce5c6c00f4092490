/* The host: it makes the shims that run match those that the broker has placed on it. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* As a daemon of `lead`'s: see client/local_host.h. It returns when its team has ended. */
bool host_run_local(const char *folder, GError **error);
