/* Processes that have outlived the shim, or the host, that they ran under. */
#pragma once

#include "base/children.h"

#define MARK_VARIABLE "SQUADBUS_UNDER_HOST"

/* The environment for a host's shims. All that they start inherits its mark. For g_strfreev. */
char **strays_marked_environment(const char *host_folder);
/* Kills what an earlier host in this folder left behind. */
void strays_kill_marked(const char *host_folder);
/* Kills what has fallen to us as its subreaper. */
void strays_kill_adopted(const Children *children);
