/* Processes that have outlived the shim, or the host, that they ran under. */
#pragma once

#include "base/children.h"

#define HOST_MARK_VARIABLE "SQUADBUS_UNDER_HOST"

/* The environment for a host's shims. All that they start inherits its mark. For g_strfreev. */
char **orphans_marked_environment(const char *host_folder);
/* Kills what an earlier host in this folder left behind. */
void orphans_kill_marked(const char *host_folder);
/* Kills what has fallen to us as its subreaper. */
void orphans_kill_adopted(const Children *children);
